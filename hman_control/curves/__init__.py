"""Plane curves by arc length, and where a hand is on them."""
