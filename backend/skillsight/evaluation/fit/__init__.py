"""Absolute fit: whether the model reproduces the responses."""
