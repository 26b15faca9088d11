"""Simulated studies, for the demo, the tests and the benchmarks."""
