"""Trials and the live stream in the formats of other lab software."""
