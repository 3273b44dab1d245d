"""Empirical validation of the Q-matrix, and its identifiability conditions."""
