"""Estimates a Q-matrix by MCMC over the entries, each item's model and the students' profiles.

An item's row of the Q-matrix is a bit mask, in which bit k is skill k. A profile is such a mask too, and is
its own class index. `search` imports numba, and `options` does not.
"""
