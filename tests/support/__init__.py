"""Simulators, fixtures and helpers that tests and benchmarks share."""
