"""Trials: writing them as they happen, and opening them again."""
