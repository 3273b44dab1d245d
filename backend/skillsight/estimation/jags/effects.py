"""The effects and predictors of `transition_priors.py` as JAGS code, with their initial values."""

import numpy as np

from skillsight.estimation.jags.code import CodeBuilder
from skillsight.model.structural.transition_priors import (
    DEGREES_OF_FREEDOM,
    MIN_ESTIMATED_SD,
    Effect,
    Predictor,
    list_effects,
)

# The initial values' standard deviation, relative to the prior's.
_INITIAL_DISPERSION = 0.5


def write_predictors(code: CodeBuilder, predictors: dict[str, Predictor]) -> None:
    """Writes a vector node for each effect, and the vector `NAME_value` for each nonempty predictor."""
    code.start_section("The effects of which the parameters are sums. dt takes a precision too.")
    for effect in list_effects(predictors):
        if effect.size:
            code.write_lines(f"for (e in 1:{effect.size}) {{ {effect.name}[e] ~ {_format_prior(effect)} }}")
    code.start_section("The sums. An offset is the log of the time between two occasions, over the median.")
    for name, predictor in predictors.items():
        if len(predictor.offset):
            with code.open_block(f"for (v in 1:{len(predictor.offset)})"):
                summands = " +\n  ".join(_list_summands(code, name, predictor))
                code.write_lines(*f"{name}_value[v] <- {summands}".splitlines())


def sample_initial_effects(
    predictors: dict[str, Predictor], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    initial_values: dict[str, np.ndarray] = {}
    for effect in list_effects(predictors):
        if effect.size:
            mean = effect.mean + (initial_values[effect.parent.name] if effect.parent else 0)
            initial_values[effect.name] = rng.normal(mean, _INITIAL_DISPERSION * effect.sd, effect.size)
    return initial_values


def _list_summands(code: CodeBuilder, name: str, predictor: Predictor) -> list[str]:
    summands = []
    if predictor.offset.any():
        code.add_data(**{f"{name}_offset": predictor.offset})
        summands.append(f"{name}_offset[v]")
    for effect, indices in predictor.terms:
        if np.array_equal(indices, np.arange(len(indices))):
            summands.append(f"{effect.name}[v]")
        elif effect.size == 1:
            summands.append(f"{effect.name}[1]")
        else:
            code.add_data(**{f"{effect.name}_index": indices + 1})
            summands.append(f"{effect.name}[{effect.name}_index[v]]")
    return summands


def _format_prior(effect: Effect) -> str:
    mean = f"{effect.mean:.12g}"
    if effect.parent:
        mean = f"{effect.parent.name}[1]" + (f" + {mean}" if effect.mean else "")
    precision = f"{effect.sd:.12g} ^ -2"
    if effect.log_sd:
        precision = f"({MIN_ESTIMATED_SD} + exp({effect.log_sd.name}[1])) ^ -2"
    if effect.is_heavy_tailed:
        return f"dt({mean}, {precision}, {DEGREES_OF_FREEDOM})"
    return f"dnorm({mean}, {precision})"
