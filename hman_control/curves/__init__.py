"""Plane curves by arc length, traces of a hand, and where the hand is on a curve."""
