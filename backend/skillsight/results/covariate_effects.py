"""The effects of the covariates on general ability, as records."""

from typing import Any

import numpy as np

from skillsight.model.structural import CovariateStructure
from skillsight.results.fitted_model import FittedModel
from skillsight.results.item_parameters import build_wald_summary, summarize_posterior
from skillsight.serialization.jsonable import columns_to_records, to_jsonable

EFFECT_STATISTICS = ("estimate", "se", "low", "high")


def build_covariate_records(fit: FittedModel) -> list[dict[str, Any]]:
    """Per unit of a numeric column, or against the `reference` category, in residual SDs of θ."""
    structure = fit.model.structure
    if not isinstance(structure, CovariateStructure):
        return []
    if fit.estimate.draws is None:
        effects = fit.estimate.point.covariate_effect
        jacobian = np.eye(len(fit.information.matrix))[:, -len(effects) :]
        standard_errors = np.sqrt(fit.information.compute_covariance(jacobian).diagonal())
        summary = build_wald_summary(effects, standard_errors, -np.inf, np.inf)
    else:
        summary = summarize_posterior(fit.estimate.draws.pool_chains().covariate_effect)
    reference_levels = [
        next(iter(covariate.categories), None) for covariate in structure.covariates for _ in covariate.means
    ]
    statistics = {
        name: to_jsonable(getattr(summary, name) / structure.effect_scales) for name in EFFECT_STATISTICS
    }
    return columns_to_records(
        {"covariate": structure.effect_names, **statistics, "reference": reference_levels}
    )
