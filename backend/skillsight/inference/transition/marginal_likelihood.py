"""Each student's marginal likelihood under the transition structure, by sequential Monte Carlo.

The particles add one attribute's chain at a time. It is sampled by forward filtering and backward sampling,
given the responses that depend on no later attribute, and the filter's normalizer is the particle's weight.
"""

import numpy as np
from scipy.special import expit, logit, logsumexp

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.inference.transition.layout import get_structure
from skillsight.model import Model, Parameters
from skillsight.model.structural.transition import find_student_groups
from skillsight.numerics.parallel import map_in_threads
from skillsight.progress import ProgressCallback, ignore_progress

_REPLICATE_COUNT = 4
_PARTICLE_COUNT = 64
_CHUNK_LENGTH = 64


def estimate_marginal_log_likelihood(
    model: Model,
    parameters: Parameters,
    encoded: EncodedResponses,
    seed: int,
    progress: ProgressCallback = ignore_progress,
    threads: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood [student] and its standard error [student], from independent replicates."""
    chunk_index, student = np.divmod(encoded.student, _CHUNK_LENGTH)
    chunk_count = chunk_index.max() + 1

    def estimate_chunk(index: int) -> np.ndarray:
        rows = np.flatnonzero(chunk_index == index)
        chunk = encoded.take(rows)._replace(student=student[rows])
        return _ParticleFilter(model, parameters, chunk, np.random.default_rng([seed, index])).run()

    chunks = []
    for chunk in map_in_threads(estimate_chunk, range(chunk_count), threads):
        chunks.append(chunk)
        progress("Computing the deviance", len(chunks) / chunk_count)
    replicates = np.concatenate(chunks)
    log_likelihood = logsumexp(replicates, axis=1) - np.log(_REPLICATE_COUNT)
    variance = np.exp(replicates - log_likelihood[:, None]).var(1, ddof=1) / _REPLICATE_COUNT
    # The log of an unbiased estimate has a negative bias of half its relative variance.
    return log_likelihood + variance / 2, np.sqrt(variance)


class _ParticleFilter:
    """The particles' arrays end with the axes [student, replicate · particle]."""

    def __init__(
        self, model: Model, parameters: Parameters, encoded: EncodedResponses, rng: np.random.Generator
    ) -> None:
        self._model = model
        self._structure = structure = get_structure(model)
        self._rng = rng
        group = find_student_groups(encoded)
        self._parameters = structure.mix_groups(parameters, np.eye(len(model.groups))[group], model.space)
        self._logits = logit(model.compute_success_probabilities(parameters.coefficients))
        self._responses = np.full((len(model.item_models), len(structure.occasions), len(group)), MISSING)
        self._responses[:, encoded.occasion, encoded.student] = encoded.responses.T
        self._shape = (len(group), _REPLICATE_COUNT * _PARTICLE_COUNT)
        self._ability = rng.standard_normal(self._shape)
        # By attribute: u [occasion, ...] and ε, while some remaining response depends on them.
        self._chains: dict[int, np.ndarray] = {}
        self._degrees: dict[int, np.ndarray] = {}

    def run(self) -> np.ndarray:
        """The log-likelihood [student, replicate]."""
        closure = self._structure.closure
        dependencies = np.array([closure[list(item.attributes)].any(0) for item in self._model.item_models])
        last_attribute = (dependencies * np.arange(len(closure))).argmax(1)
        log_likelihood = np.zeros((self._shape[0], _REPLICATE_COUNT))
        for attribute in range(len(closure)):
            self._degrees[attribute] = self._rng.standard_normal(self._shape)
            log_emissions = self._compute_log_emissions(
                attribute, np.flatnonzero(last_attribute == attribute)
            )
            log_weights = self._sample_chain(attribute, log_emissions).reshape(*log_likelihood.shape, -1)
            log_total = logsumexp(log_weights, axis=-1)
            log_likelihood += log_total - np.log(_PARTICLE_COUNT)
            is_needed = dependencies[last_attribute > attribute].any(0)
            self._resample(np.exp(log_weights - log_total[..., None]), is_needed)
        return log_likelihood

    def _compute_log_emissions(self, attribute: int, item_steps: np.ndarray) -> np.ndarray:
        """log P(responses to `item_steps` | u) [occasion from the start, u, student, particle]."""
        model = self._model
        parameters = self._parameters
        start_occasion = self._structure.start_occasion[attribute]
        log_emissions = np.zeros((len(self._structure.occasions) - start_occasion, 2, *self._shape))
        for item_step in item_steps:
            item_model = model.item_models[item_step]
            logit_shift = np.zeros(self._shape)
            if self._structure.has_degrees:
                degree = np.mean(
                    [self._degrees[item_attribute] for item_attribute in item_model.attributes], axis=0
                )
                logit_shift += parameters.degree_sd[0] * self._ability + parameters.degree_sd[1] * degree
            if (anchor_index := model.random_effect_index[item_step]) >= 0:
                logit_shift += self._rng.normal(0, parameters.anchor_sd[anchor_index], self._shape)
            logits = self._logits[model.latent_group_slices[item_step]][
                item_model.design.latent_group_by_pattern
            ]
            for occasion in np.flatnonzero((self._responses[item_step] != MISSING).any(1)).tolist():
                student_indices = np.flatnonzero(self._responses[item_step, occasion] != MISSING)
                patterns = self._compute_patterns(item_model.attributes, attribute, occasion, student_indices)
                signs = 1 - 2 * self._responses[item_step, occasion, student_indices, None]
                error_logits = (signs * (logits[patterns] + logit_shift[student_indices])).astype(np.float32)
                log_emissions[max(occasion - start_occasion, 0)][:, student_indices] -= np.log1p(
                    np.exp(error_logits)
                )
        return log_emissions

    def _compute_patterns(
        self, item_attributes: tuple[int, ...], attribute: int, occasion: int, student_indices: np.ndarray
    ) -> np.ndarray:
        """An item's reduced pattern, which broadcasts to [u of `attribute`, `student_indices`, particle]."""
        patterns = np.zeros((2, 1, 1), int)
        for bit, item_attribute in enumerate(item_attributes):
            term = np.full((2, 1, 1), 1 << bit)
            for closure_attribute in np.flatnonzero(self._structure.closure[item_attribute]).tolist():
                term = term * (
                    np.arange(2)[:, None, None]
                    if closure_attribute == attribute
                    else self._chains[closure_attribute][occasion, student_indices]
                )
            patterns = patterns + term
        return patterns

    def _sample_chain(self, attribute: int, log_emissions: np.ndarray) -> np.ndarray:
        """Samples the attribute's chain, and returns the log of the normalizer [student, particle]."""
        parameters = self._parameters
        log_normalizer = log_emissions.max(1).sum(0)
        emissions = np.exp(log_emissions - log_emissions.max(1, keepdims=True))
        transitions = np.flatnonzero(self._structure.transitions[0] == attribute)
        initial_logit = (
            parameters.slope[:, [attribute]] * self._ability - parameters.difficulty[:, [attribute]]
        )
        predicted_mastery = expit(initial_logit)
        gain_shift, loss_shift = np.multiply.outer(parameters.transition_slope, self._ability)
        # P(u = 1 | next u, responses up to this occasion) for a next u of 0 and of 1.
        reverse_rates = []
        for index, (emission_0, emission_1) in enumerate(emissions):
            normalizer = predicted_mastery * emission_1 + (1 - predicted_mastery) * emission_0
            log_normalizer += np.log(normalizer)
            filtered_mastery = predicted_mastery * emission_1 / normalizer
            if index < len(transitions):
                loss_mass = filtered_mastery * expit(
                    parameters.loss_logit[:, transitions[index], None] + loss_shift
                )
                gain_mass = (1 - filtered_mastery) * expit(
                    parameters.gain_logit[:, transitions[index], None] + gain_shift
                )
                predicted_mastery = filtered_mastery - loss_mass + gain_mass
                reverse_rates.append(
                    (loss_mass / (1 - predicted_mastery), (filtered_mastery - loss_mass) / predicted_mastery)
                )
        values = [self._rng.random(self._shape) < filtered_mastery]
        for reverse_rate_0, reverse_rate_1 in reversed(reverse_rates):
            values.append(
                self._rng.random(self._shape) < np.where(values[-1], reverse_rate_1, reverse_rate_0)
            )
        values += values[-1:] * self._structure.start_occasion[attribute]
        self._chains[attribute] = np.array(values[::-1])
        return log_normalizer

    def _resample(self, weights: np.ndarray, is_needed: np.ndarray) -> None:
        """Systematic resampling by `weights` [student, replicate, particle], of `is_needed` attributes."""
        cumulative_counts = (
            weights.cumsum(-1) * _PARTICLE_COUNT + self._rng.random((*weights.shape[:2], 1))
        ).astype(int)
        cumulative_counts[..., -1] = _PARTICLE_COUNT
        copy_counts = np.diff(cumulative_counts.clip(max=_PARTICLE_COUNT), prepend=0)
        ancestor_indices = np.repeat(np.arange(weights.size), copy_counts.ravel()).reshape(self._shape)

        def select_ancestors(array: np.ndarray) -> np.ndarray:
            return array.reshape(*array.shape[:-2], -1).take(ancestor_indices, axis=-1)

        self._ability = select_ancestors(self._ability)
        self._chains, self._degrees = (
            {
                attribute: select_ancestors(array)
                for attribute, array in arrays.items()
                if is_needed[attribute]
            }
            for arrays in (self._chains, self._degrees)
        )
