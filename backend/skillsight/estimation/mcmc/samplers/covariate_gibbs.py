"""The attribute-wise Gibbs sampler for a `CovariateStructure`."""

import numpy as np

from skillsight.estimation.mcmc.samplers.ability_chain import AbilityChain, sample_initial_structure
from skillsight.estimation.mcmc.samplers.attribute_gibbs import GREEDY_ITERATION_COUNT
from skillsight.estimation.mcmc.samplers.person_chain import DrawRecorder, PersonChainData, record_iteration
from skillsight.estimation.mcmc.updates.attribute_parameters import sample_attribute_parameters
from skillsight.estimation.mcmc.updates.latent_regression import (
    RegressionLayout,
    build_regression_layout,
    sample_latent_regression,
)
from skillsight.estimation.mcmc.updates.measurement import (
    MeasurementData,
    MeasurementState,
    sample_measurement,
)
from skillsight.estimation.mcmc.updates.structural_priors import StructuralPriors, build_structural_priors
from skillsight.inference.covariates import compute_covariate_deviance
from skillsight.inference.sampled.attributes import compute_likelihood_ratio, sample_attribute
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.numerics.jit import jit_entry

_INITIAL_EFFECT_SD = 0.5


class CovariateGibbsChain(AbilityChain):
    def __init__(self, data: PersonChainData, rng: np.random.Generator) -> None:
        super().__init__(data, rng)
        design = data.encoded.covariates
        assert design is not None
        self._rows = data.rows._replace(student=np.arange(len(design), dtype=np.uint32))
        self._parameters = sample_initial_structure(rng, data.model)
        self._priors = build_structural_priors(data.model)
        self._regression = build_regression_layout(design, data.model.priors.by_name["covariate"])
        self._effects = rng.normal(0, _INITIAL_EFFECT_SD / design.shape[1] ** 0.5, design.shape[1])

    def compute_log_likelihood(self) -> float:
        point = self._latest_draws.select(-1)
        return -compute_covariate_deviance(self._data.model, point, self._data.encoded) / 2

    def _get_structural_state(self) -> dict[str, np.ndarray]:
        return super()._get_structural_state() | {"covariate_effect": self._effects}

    def _run_kernel(self, iteration_count: int, recorder: DrawRecorder) -> None:
        _run_iterations(
            self._rng,
            self._recording_rng,
            self._rows,
            self._data.measurement,
            self._regression,
            self._latent,
            self._measurement,
            self._parameters,
            self._priors,
            self._effects,
            recorder,
            iteration_count,
            GREEDY_ITERATION_COUNT - self._completed_count,
        )


@jit_entry
def _run_iterations(
    rng: np.random.Generator,
    recording_rng: np.random.Generator,
    rows: RowLayout,
    data: MeasurementData,
    regression: RegressionLayout,
    latent: LatentState,
    measurement: MeasurementState,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    effects: np.ndarray,
    recorder: DrawRecorder,
    iteration_count: int,
    greedy_iteration_count: int,
) -> None:
    log_probabilities = measurement.tables.log_probabilities
    likelihood_ratio = np.empty(len(rows.student))
    uniforms = np.empty(len(rows.student))
    for iteration in range(iteration_count):
        is_greedy = iteration < greedy_iteration_count
        for attribute in range(len(latent.mastered)):
            compute_likelihood_ratio(
                rows, data.responses, latent, parameters, log_probabilities, attribute, likelihood_ratio
            )
            sample_attribute_parameters(
                rng, rows, latent.ability, likelihood_ratio, parameters, priors, attribute, is_greedy
            )
            for row in range(len(uniforms)):
                uniforms[row] = rng.random()
            sample_attribute(rows, data.responses, latent, parameters, attribute, likelihood_ratio, uniforms)
        sample_latent_regression(rng, rows, regression, latent, parameters, priors, effects)
        sample_measurement(rng, data, latent, measurement)
        record_iteration(recording_rng, latent, measurement, recorder, iteration)
