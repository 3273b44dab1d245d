"""`fit`: resolves the automatic options, builds the model, runs an engine and returns the result."""

from skillsight.estimation.cost import FitCost
from skillsight.fitting.fit import check_fit, fit
from skillsight.fitting.precompilation import compile_default_kernels, compile_remaining_kernels

__all__ = ["FitCost", "check_fit", "compile_default_kernels", "compile_remaining_kernels", "fit"]
