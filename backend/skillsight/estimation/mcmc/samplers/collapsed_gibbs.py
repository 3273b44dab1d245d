"""The Gibbs sampler for testlets: it samples each class with θ and the random effects marginalized out."""

from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.samplers.person_chain import (
    DrawRecorder,
    PersonChain,
    PersonChainData,
    record_iteration,
)
from skillsight.estimation.mcmc.updates.measurement import (
    MeasurementData,
    MeasurementState,
    sample_measurement,
)
from skillsight.estimation.mcmc.updates.structural import (
    StructuralLayout,
    StructuralState,
    build_structural_layout,
    get_structural_parameters,
    initialize_structural_state,
    sample_structure,
)
from skillsight.inference.kernels.class_sampling import sample_classes
from skillsight.inference.kernels.pattern_likelihoods import (
    LikelihoodWorkspace,
    allocate_workspace,
    compute_pattern_likelihoods,
)
from skillsight.inference.kernels.response_trie import ResponseTrie, build_response_trie
from skillsight.inference.sampled.attributes import assign_patterns
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout, compute_step_patterns
from skillsight.model import Parameters
from skillsight.numerics.jit import jit_entry


class _ClassUpdate(NamedTuple):
    """The inputs of the update of the classes. `step_patterns` is [item_step, class]."""

    trie: ResponseTrie
    workspace: LikelihoodWorkspace
    step_patterns: np.ndarray


class CollapsedGibbsChain(PersonChain):
    samples_attributes = False

    def __init__(self, data: PersonChainData, rng: np.random.Generator) -> None:
        super().__init__(data, rng)
        model = data.model
        trie = build_response_trie(model, data.encoded)
        step_patterns = compute_step_patterns(model, model.classes.get_representatives())
        self._class_update = _ClassUpdate(trie, allocate_workspace(trie), step_patterns)
        self._structural_layout = build_structural_layout(model)
        self._structure = initialize_structural_state(rng, model, self._structural_layout)

    def start_from(self, point: Parameters) -> None:
        """The next iteration samples the students' classes at `point`, and then the parameters."""
        model = self._data.model
        self._measurement.probabilities[:] = model.compute_node_probabilities(point)
        self._structure.class_proportions[:] = model.structure.compute_class_proportions(point)

    def _get_structural_state(self) -> dict[str, np.ndarray]:
        return get_structural_parameters(self._structural_layout, self._structure)

    def _run_kernel(self, iteration_count: int, recorder: DrawRecorder) -> None:
        _run_iterations(
            self._rng,
            self._recording_rng,
            self._data.rows,
            self._data.measurement,
            self._latent,
            self._measurement,
            self._class_update,
            self._structural_layout,
            self._structure,
            recorder,
            iteration_count,
        )


@jit_entry
def _run_iterations(
    rng: np.random.Generator,
    recording_rng: np.random.Generator,
    rows: RowLayout,
    data: MeasurementData,
    latent: LatentState,
    measurement: MeasurementState,
    class_update: _ClassUpdate,
    structural_layout: StructuralLayout,
    structure: StructuralState,
    recorder: DrawRecorder,
    iteration_count: int,
) -> None:
    trie, workspace, step_patterns = class_update
    class_index = np.empty(len(rows.student), np.int64)
    for iteration in range(iteration_count):
        compute_pattern_likelihoods(trie, workspace, measurement.probabilities, structure.class_proportions)
        sample_classes(rng, trie, workspace, class_index)
        class_counts = np.zeros(structure.class_proportions.shape)
        for group in range(len(class_counts)):
            for row in range(rows.group_offsets[group], rows.group_offsets[group + 1]):
                class_counts[group, class_index[row]] += 1
        sample_structure(rng, structural_layout, structure, class_counts)
        assign_patterns(data.responses, latent, step_patterns, class_index)
        sample_measurement(rng, data, latent, measurement)
        record_iteration(recording_rng, latent, measurement, recorder, iteration)
