"""The immutable inputs that all EM runs of one fit have in common."""

from functools import cached_property, partial
from itertools import pairwise
from math import ceil

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.em.buffers import BufferSizes, ParameterBuffers
from skillsight.estimation.em.m_step import pack_regressions
from skillsight.estimation.em.regressions import CLOSED_FORM, list_item_regressions
from skillsight.estimation.em.structural import create_em_structure
from skillsight.inference.kernels.e_step import write_posteriors
from skillsight.inference.kernels.pattern_likelihoods import (
    LikelihoodWorkspace,
    allocate_workspace,
    compute_pattern_likelihoods,
)
from skillsight.inference.kernels.response_trie import ResponseTrie, build_response_trie, merge_equal_rows
from skillsight.model import Model
from skillsight.numerics.parallel import map_in_threads

# The shards depend only on the data, so the order of summation is the same for any number of threads.
_ROWS_PER_SHARD = 12_500
_MAX_SHARD_PAIRS = 16
_MIN_FLOAT32_CLASS_COUNT = 24
_MIN_FLOAT32_OPERATION_COUNT = 300_000


class EMProblem:
    """A model's packed regressions, and its distinct response rows as one `ResponseTrie` for each shard."""

    def __init__(self, model: Model, encoded: EncodedResponses, thread_count: int | None) -> None:
        self.model = model
        self.thread_count = thread_count
        self.structure = create_em_structure(model)

        effect_node_count = len(model.effect_quadrature.nodes)
        latent_group_count = int(model.latent_group_offsets[-1])
        structural_regressions = self.structure.list_regressions(
            cell_offset=effect_node_count * latent_group_count,
            parameter_offset=len(model.terms) + len(model.q.testlets),
        )
        self.regressions = pack_regressions(
            list_item_regressions(model) + structural_regressions, model.monotone
        )
        self.buffer_sizes = BufferSizes(
            effect_node_count=effect_node_count,
            latent_group_count=latent_group_count,
            group_count=len(model.groups),
            class_count=model.classes.class_count,
            attribute_cell_count=self.structure.attribute_cell_count,
            profile_count=self.structure.profile_count,
            coefficient_count=len(self.regressions.initial_coefficients),
            effect_count=sum(len(covariate.means) for covariate in model.covariates),
        )

        distinct_rows, _ = merge_equal_rows(encoded)
        self.distinct_row_count = len(distinct_rows.responses)
        build_trie = partial(build_response_trie, model)
        self.shards = list(map_in_threads(build_trie, _split_into_shards(distinct_rows), thread_count))

    def allocate_workspaces(self) -> list[LikelihoodWorkspace]:
        """[shard]. Concurrent runs need separate workspaces."""
        return [allocate_workspace(shard) for shard in self.shards]

    def compute_log_likelihood(self, parameters: ParameterBuffers) -> float:
        def evaluate_shard(shard: ResponseTrie) -> float:
            workspace = allocate_workspace(shard)
            compute_pattern_likelihoods(
                shard, workspace, parameters.item_probabilities, parameters.class_proportions
            )
            by_row = np.empty(len(shard.weight))
            write_posteriors(shard, workspace, np.empty((0, 0)), by_row)
            return float((shard.weight * by_row).sum())

        return sum(map_in_threads(evaluate_shard, self.shards, self.thread_count))

    @cached_property
    def uses_float32(self) -> bool:
        """Whether `run_float32_e_step` applies, and saves more than the cost of calling it from Python."""
        class_count = self.buffer_sizes.class_count
        return (
            not self.model.q.testlets
            and class_count >= _MIN_FLOAT32_CLASS_COUNT
            and class_count * sum(shard.leaves.size for shard in self.shards) >= _MIN_FLOAT32_OPERATION_COUNT
        )

    @cached_property
    def iteration_seconds(self) -> float:
        """Estimated from sizes and for float64, as a budget in measured time would not be reproducible."""
        step_count, padded_class_count = self.shards[0].latent_group_index.shape
        node_count = self.buffer_sizes.effect_node_count
        vector_operation_count = sum(
            shard.leaves.size + node_count * (2 * len(shard.parent) + 8 * step_count) for shard in self.shards
        )
        e_step_nanoseconds = vector_operation_count * (2 + 0.4 * padded_class_count)

        profile_trie = self.structure.profile_trie
        group_nanoseconds = profile_trie.leaves.size * profile_trie.latent_group_index.shape[1]
        structural_nanoseconds = self.buffer_sizes.group_count * group_nanoseconds

        layouts = self.regressions.layouts
        row_counts = layouts["row_count"]
        term_counts = layouts["term_count"]
        newton_nanoseconds = (
            row_counts * (100 + 2 * term_counts**2) + layouts["constraint_count"] * term_counts * 4 + 1000
        )
        m_step_nanoseconds = ((layouts["link"] != CLOSED_FORM) * newton_nanoseconds + 60 * row_counts).sum()
        return float(e_step_nanoseconds + structural_nanoseconds + m_step_nanoseconds) * 1e-9 + 2e-6


def _split_into_shards(encoded: EncodedResponses) -> list[EncodedResponses]:
    """One shard, or an even number of shards of equal size."""
    row_count = len(encoded.responses)
    pair_count = min(ceil(row_count / (2 * _ROWS_PER_SHARD)), _MAX_SHARD_PAIRS)
    shard_count = 1 if row_count <= _ROWS_PER_SHARD // 2 else 2 * pair_count
    offsets = [row_count * shard // shard_count for shard in range(shard_count + 1)]
    return [encoded.take(slice(start, stop)) for start, stop in pairwise(offsets)]
