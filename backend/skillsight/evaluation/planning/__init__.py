"""Simulations of a test, before or after it is administered."""
