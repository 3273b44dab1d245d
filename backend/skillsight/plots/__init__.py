"""Plotly figures of estimates, analyses and MCMC diagnostics."""
