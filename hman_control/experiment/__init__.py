"""Trials and visits: what defines them, and the runner that runs them."""
