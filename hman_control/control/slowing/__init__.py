"""Slowing a motion only where it would exceed a limit."""
