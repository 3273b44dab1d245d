"""The chain runner and convergence diagnostics that all MCMC samplers and JAGS share."""

from skillsight.estimation.chains.chain_group import Chain
from skillsight.estimation.chains.draws import ChainDraws
from skillsight.estimation.chains.runner import (
    DEFAULT_CHAIN_COUNT,
    ChainRun,
    RunSchedule,
    run_chains,
    run_initialized_chains,
)

__all__ = [
    "DEFAULT_CHAIN_COUNT",
    "Chain",
    "ChainDraws",
    "ChainRun",
    "RunSchedule",
    "run_chains",
    "run_initialized_chains",
]
