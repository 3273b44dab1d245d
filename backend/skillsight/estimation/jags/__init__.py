"""The JAGS engine: generates a model's JAGS code, and samples it with pyjags in subprocesses.

Only the module `engine` imports numba, so costs and code are available in the web process.
"""

from skillsight.estimation.jags.availability import get_unavailable_reason

__all__ = ["get_unavailable_reason"]
