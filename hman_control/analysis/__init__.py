"""Measures of a traced movement."""
