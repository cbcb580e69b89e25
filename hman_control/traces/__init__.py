"""Movements of the hand through time, and their kinematics."""
