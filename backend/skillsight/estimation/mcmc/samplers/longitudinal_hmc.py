"""The sampler for longitudinal models with few profiles: HMC on θ and the structure, then Gibbs.

A short test has little information on each attribute, so conditioning on sampled attributes would make θ
and the structure mix slowly. The Hamiltonian step therefore marginalizes them out.
"""

import numpy as np

from skillsight.estimation.mcmc.samplers.ability_chain import AbilityChain, sample_initial_structure
from skillsight.estimation.mcmc.samplers.person_chain import DrawRecorder, PersonChainData, record_iteration
from skillsight.estimation.mcmc.updates.ability_distribution import sample_centered
from skillsight.estimation.mcmc.updates.hmc import HMCState, adapt_hmc, initialize_hmc_state, run_hmc_step
from skillsight.estimation.mcmc.updates.measurement import (
    MeasurementData,
    MeasurementState,
    sample_measurement,
)
from skillsight.estimation.mcmc.updates.structural_priors import StructuralPriors, build_structural_priors
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.profile_tree import (
    ProfileTree,
    build_profile_tree,
    compute_profile_likelihoods,
    sample_profiles,
)
from skillsight.numerics.jit import jit_entry


class LongitudinalHMCChain(AbilityChain):
    def __init__(self, data: PersonChainData, rng: np.random.Generator) -> None:
        super().__init__(data, rng)
        model = data.model
        row_count = len(data.rows.student)
        z = rng.standard_normal(self._latent.whitened_ability.shape)
        self._hmc = initialize_hmc_state(model, z, sample_initial_structure(rng, model), row_count)
        # Both are views of the position, so the Gibbs updates and HMC write to the same memory.
        self._latent = self._latent._replace(whitened_ability=self._hmc.position.whitened_ability)
        self._parameters = self._hmc.position.parameters
        self._tree = build_profile_tree(model, row_count)
        self._priors = build_structural_priors(model)

    def _run_kernel(self, iteration_count: int, recorder: DrawRecorder) -> None:
        _run_iterations(
            self._rng,
            self._recording_rng,
            self._data.rows,
            self._data.measurement,
            self._latent,
            self._measurement,
            self._hmc,
            self._tree,
            self._priors,
            recorder,
            iteration_count,
            self._completed_count,
            self._is_warming_up,
        )


@jit_entry
def _run_iterations(
    rng: np.random.Generator,
    recording_rng: np.random.Generator,
    rows: RowLayout,
    data: MeasurementData,
    latent: LatentState,
    measurement: MeasurementState,
    hmc: HMCState,
    tree: ProfileTree,
    priors: StructuralPriors,
    recorder: DrawRecorder,
    iteration_count: int,
    completed_count: int,
    is_warming_up: bool,
) -> None:
    parameters = hmc.position.parameters
    log_probabilities = measurement.tables.log_probabilities
    for iteration in range(iteration_count):
        compute_profile_likelihoods(data.responses, latent, data.effects, log_probabilities, tree)
        acceptance_probability = run_hmc_step(rng, rows, latent.ability, hmc, tree, priors)
        if is_warming_up:
            adapt_hmc(hmc, acceptance_probability, completed_count + iteration)
        sample_profiles(rng, rows, data.responses, parameters, tree, latent)
        sample_centered(rng, rows, latent, parameters, priors)
        sample_measurement(rng, data, latent, measurement)
        record_iteration(recording_rng, latent, measurement, recorder, iteration)
