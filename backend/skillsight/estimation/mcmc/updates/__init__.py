"""Compiled conditional updates of the parameters, and the records that they read and write."""
