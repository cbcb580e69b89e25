"""The published method: an ELM from error, curvature and curve parameter to velocity."""
