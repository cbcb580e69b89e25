"""Extreme learning machines that turn a demonstration into a reference generator."""
