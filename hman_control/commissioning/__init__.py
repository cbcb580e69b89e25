"""A robot's first day: checking its link and wiring, and measuring its profile."""
