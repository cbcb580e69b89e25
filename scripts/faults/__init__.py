"""The cases of the fault campaign, in simulated time and on the wall clock."""
