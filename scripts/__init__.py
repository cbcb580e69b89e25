"""Benchmarks and the fault campaign. Tests may import these; none imports a test."""
