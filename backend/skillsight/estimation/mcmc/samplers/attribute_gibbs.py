"""The Gibbs sampler for any number of attributes: it samples each one given the others."""

import numpy as np

from skillsight.estimation.mcmc.samplers.ability_chain import AbilityChain, sample_initial_structure
from skillsight.estimation.mcmc.samplers.person_chain import DrawRecorder, PersonChainData, record_iteration
from skillsight.estimation.mcmc.updates.ability_distribution import sample_centered, sample_noncentered
from skillsight.estimation.mcmc.updates.attribute_parameters import sample_attribute_parameters
from skillsight.estimation.mcmc.updates.measurement import (
    MeasurementData,
    MeasurementState,
    sample_measurement,
)
from skillsight.estimation.mcmc.updates.structural_priors import StructuralPriors, build_structural_priors
from skillsight.inference.sampled.abilities import sample_abilities
from skillsight.inference.sampled.attributes import compute_likelihood_ratio, sample_attribute
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.numerics.jit import jit_entry

# Far from the mode, the reverse of a gradient-based proposal is so improbable that every proposal would
# be rejected. The first iterations therefore omit the Hastings correction.
GREEDY_ITERATION_COUNT = 25


class AttributeGibbsChain(AbilityChain):
    def __init__(self, data: PersonChainData, rng: np.random.Generator) -> None:
        super().__init__(data, rng)
        self._parameters = sample_initial_structure(rng, data.model)
        self._priors = build_structural_priors(data.model)

    def _run_kernel(self, iteration_count: int, recorder: DrawRecorder) -> None:
        _run_iterations(
            self._rng,
            self._recording_rng,
            self._data.rows,
            self._data.measurement,
            self._latent,
            self._measurement,
            self._parameters,
            self._priors,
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
    latent: LatentState,
    measurement: MeasurementState,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    recorder: DrawRecorder,
    iteration_count: int,
    greedy_count: int,
) -> None:
    log_probabilities = measurement.tables.log_probabilities
    likelihood_ratio = np.empty(len(rows.student))
    uniforms = np.empty(len(rows.student))
    for iteration in range(iteration_count):
        is_greedy = iteration < greedy_count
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
        if not priors.is_independent:
            evaluation = sample_abilities(rng, rows, latent, parameters, None)
            if len(parameters.occasion_mean) > 1:
                sample_noncentered(rng, rows, latent, parameters, priors, evaluation, is_greedy)
            sample_centered(rng, rows, latent, parameters, priors)
        sample_measurement(rng, data, latent, measurement)
        record_iteration(recording_rng, latent, measurement, recorder, iteration)
