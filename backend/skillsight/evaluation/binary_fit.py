"""The fit with binary skills and no covariates that substitutes for another in analyses of latent classes."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from skillsight.estimation.plan import plan_fit
from skillsight.evaluation.analysis_result import AnalysisResult
from skillsight.fitting.fit import fit
from skillsight.model.prior_settings import parse_prior_settings
from skillsight.results.result import Result

BINARY_FIT_NOTE = (
    "This analysis needs skills without degrees, so it describes a refit with partial mastery off."
)
MARGINAL_FIT_NOTE = "This analysis describes a refit without the covariates."
# The analyses mainly use the posterior mean, for which a short chain is sufficient.
_SAMPLER_OPTIONS = {"chains": 2, "iterations": 800, "warmup": 200}

_binary_results: WeakKeyDictionary[Result, Result] = WeakKeyDictionary()


def get_binary_result(result: Result) -> Result:
    """`result` itself, or else the automatic binary fit or the fit without covariates, computed once."""
    if result.options.covariates:
        if result not in _binary_results:
            _binary_results[result] = fit(result.data, **_get_marginal_options(result))
        return _binary_results[result]
    if not result.options.partial_mastery:
        return result
    if result not in _binary_results:
        settings = parse_prior_settings(result.options.priors)
        options = result.options.replace(
            model="auto",
            partial_mastery=False,
            structure="auto",
            engine="auto",
            priors={name: settings[name] for name in ("difficulty", "slope") if name in settings} or None,
            **dict.fromkeys(_SAMPLER_OPTIONS),
        )
        if plan_fit(result.data, options).options.engine == "mcmc":
            options = options.replace(**_SAMPLER_OPTIONS)
        _binary_results[result] = fit(result.data, **options.model_dump())
    return _binary_results[result]


def _get_marginal_options(result: Result) -> dict[str, Any]:
    priors = parse_prior_settings(result.options.priors)
    priors.pop("covariate", None)
    options = result.options.model_dump() | {"covariates": None, "priors": priors or None}
    return options if result.estimate.draws is None else options | _SAMPLER_OPTIONS | {"engine": "mcmc"}


def annotate_binary_analysis(result: Result, analysis_result: AnalysisResult) -> AnalysisResult:
    """Appends BINARY_FIT_NOTE, and sets `partial_mastery` to False in a nonempty `refit`."""
    if result.options.covariates:
        return replace(analysis_result, notes=[*analysis_result.notes, MARGINAL_FIT_NOTE])
    refit = analysis_result.refit and {**analysis_result.refit, "partial_mastery": False}
    return replace(analysis_result, notes=[*analysis_result.notes, BINARY_FIT_NOTE], refit=refit)
