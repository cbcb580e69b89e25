"""Pictures of curves, traces and models."""
