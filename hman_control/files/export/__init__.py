"""Trials in the formats of MATLAB and BIDS-Motion."""
