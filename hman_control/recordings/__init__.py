"""Trials: writing them as they happen, opening them again, and exporting them."""
