"""Posterior draws by parameter name, on each item model's native scale."""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from skillsight.estimation.chains.convergence import Convergence, compute_rhat_and_ess, compute_tail_ess
from skillsight.model import Model, Parameters, partial_mastery
from skillsight.model.parameters import LabeledDraws
from skillsight.serialization.jsonable import ColumnTable, to_jsonable

QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)
_MAX_LAG = 50
_DENSITY_GRID_LENGTH = 128
_MIN_DENSITY_DRAWS = 10


class TraceDiagnostics(NamedTuple):
    """The plotted series of one parameter, each [chain, ...]. NaN for a short or constant chain."""

    draws: np.ndarray
    grid: np.ndarray
    density: np.ndarray
    autocorrelation: np.ndarray


class NamedDraws:
    """`draws["guess"]` is [chain, draw, item]. A parameter is one of its columns, such as "guess[Q3]"."""

    def __init__(self, model: Model, draws: Parameters, traces: Mapping[str, np.ndarray]) -> None:
        self.variables = (
            _label_item_draws(model, draws)
            | model.structure.label_draws(draws)
            | _label_partial_mastery_draws(model, draws)
            | _label_random_effect_draws(model, draws)
            | model.structure.label_occasion_draws(draws)
            | {name: LabeledDraws(values, {}) for name, values in traces.items() if name != "replicate_worse"}
        )

    def __getitem__(self, name: str) -> np.ndarray:
        return self.variables[name].values

    @cached_property
    def names(self) -> list[str]:
        """[parameter]"""
        return [
            f"{name}[{', '.join(index)}]" if index else name
            for name, variable in self.variables.items()
            for index in product(*variable.labels.values())
        ]

    @cached_property
    def values(self) -> np.ndarray:
        """[chain, draw, parameter]"""
        arrays = (variable.values for variable in self.variables.values())
        return np.concatenate([array.reshape(*array.shape[:2], -1) for array in arrays], axis=-1)

    @cached_property
    def summary(self) -> ColumnTable:
        """A row for each parameter: mean, SD, five quantiles, rank-normalized R-hat, bulk and tail ESS."""
        pooled_draws = self.values.reshape(-1, len(self.names)).T.copy()
        quantile_headers = [f"{100 * probability:g}%" for probability in QUANTILES]
        rhat, ess = compute_rhat_and_ess(self.values)
        return to_jsonable(
            {
                "parameter": self.names,
                "mean": pooled_draws.mean(1),
                "sd": pooled_draws.std(1),
                **dict(zip(quantile_headers, np.quantile(pooled_draws, QUANTILES, axis=1), strict=True)),
                "rhat": rhat,
                "ess": ess,
                "tail_ess": compute_tail_ess(self.values),
            }
        )

    @cached_property
    def required_length_factors(self) -> list[float]:
        """[parameter] the factor by which the run must be lengthened to converge; below 1 if it has."""
        columns = (self.summary[name] for name in ("rhat", "ess", "tail_ess"))
        factors = [Convergence(*values).required_length_factor for values in zip(*columns, strict=True)]
        is_constant = (np.ptp(self.values, axis=(0, 1)) == 0) & (self.values[..., 0].size > 1)
        return np.where(is_constant, 0, factors).tolist()

    def portrait(self, parameter: int) -> TraceDiagnostics:
        """The trace, kernel density estimate and autocorrelation at the index `parameter` of `names`."""
        from arviz_stats.base import array_stats  # Slow to import.

        draws = self.values[..., parameter]
        grid, density = np.full((2, len(draws), _DENSITY_GRID_LENGTH), np.nan)
        autocorrelation = np.full(draws.shape, np.nan)
        is_varying = np.ptp(draws, axis=1) > 0
        if is_varying.any() and draws.shape[1] >= _MIN_DENSITY_DRAWS:
            varying_draws = draws[is_varying]
            grid[is_varying], density[is_varying], _ = array_stats.kde(
                varying_draws, grid_len=_DENSITY_GRID_LENGTH
            )
            autocorrelation[is_varying] = array_stats.autocorr(varying_draws)
        return TraceDiagnostics(draws, grid, density, autocorrelation[:, : _MAX_LAG + 1])

    def table(self) -> ColumnTable:
        """A row for each draw and a column for each parameter."""
        chain_numbers, draw_numbers = np.indices(self.values.shape[:2]).reshape(2, -1) + 1
        columns = self.values.reshape(len(draw_numbers), -1).T
        return {"chain": chain_numbers, "draw": draw_numbers} | dict(zip(self.names, columns, strict=True))

    def to_arviz(self, log_likelihood: LabeledDraws | None = None) -> Any:
        """An xarray DataTree with the groups "posterior" and, optionally, "log_likelihood"."""
        from arviz_base import from_dict  # Slow to import.

        observed_variables = {"y": log_likelihood} if log_likelihood else {}
        groups = {"posterior": {name: variable.values for name, variable in self.variables.items()}}
        if log_likelihood:
            groups["log_likelihood"] = {"y": log_likelihood.values}
        labels_by_name = {
            name: variable.labels for name, variable in (self.variables | observed_variables).items()
        }
        return from_dict(
            groups,
            coords={axis: values for labels in labels_by_name.values() for axis, values in labels.items()},
            dims={name: list(labels) for name, labels in labels_by_name.items()},
            check_conventions=False,
        )


def _label_item_draws(model: Model, draws: Parameters) -> dict[str, LabeledDraws]:
    """By kind of term. A kind that occurs once in every item step has the axis "item"."""
    coefficient_labels = [
        label for item_model in model.item_models for label in item_model.list_term_labels(model.attributes)
    ]
    kinds = [term.prior_name for term in model.terms]
    step_names = [item_model.step.name for item_model in model.item_models]
    native_values = model.to_native_parameters(draws.coefficients)
    variables = {}
    for kind in dict.fromkeys(kinds):
        indices = [index for index, term_kind in enumerate(kinds) if term_kind == kind]
        labels = [coefficient_labels[index] for index in indices]
        axis = "item" if labels == step_names else f"{kind}_of"
        variables[kind] = LabeledDraws(native_values[..., indices], {axis: labels})
    return variables


def _label_partial_mastery_draws(model: Model, draws: Parameters) -> dict[str, LabeledDraws]:
    if not model.has_partial_mastery:
        return {}
    labels = {"item": [item_model.step.name for item_model in model.item_models]}
    shape = (*draws.temperature.shape[:2], -1)
    guess, slip = partial_mastery.compute_guess_and_slip(model, draws.pool_chains())
    return {
        "temperature": LabeledDraws(draws.temperature[..., 0], {}),
        "guess": LabeledDraws(guess.reshape(shape), labels),
        "slip": LabeledDraws(slip.reshape(shape), labels),
    }


def _label_random_effect_draws(model: Model, draws: Parameters) -> dict[str, LabeledDraws]:
    variables = {}
    if model.q.testlets:
        variables["testlet_variance"] = LabeledDraws(draws.testlet_sd**2, {"testlet": list(model.q.testlets)})
    if model.anchors:
        anchor_names = [model.item_models[step_index].step.name for step_index in model.anchors]
        variables["anchor_variance"] = LabeledDraws(draws.anchor_sd**2, {"anchor": anchor_names})
    return variables
