"""Fit and scoring results: item parameters, population summaries and each student's diagnosis."""
