"""The parts of the paper that reproduce_paper.py puts together."""
