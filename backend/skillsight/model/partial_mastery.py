"""The partial-mastery model in NumPy, after Shang, Erosheva and Xu (2021).

An attribute's propensity is z = slope·θ − difficulty + logistic noise, and the attribute is mastered where
its z and those of its prerequisites are positive. That is the higher-order structure. Items depend on the
degree d, which is logistic(z / τ) multiplied over the attribute and its prerequisites:

    logit P(correct) = intercept + additive·mean(d) + conjunctive·Π d + disjunctive·(1 − Π(1 − d))

over the item's attributes. The three effects of a single attribute coincide, and are stored as one. As the
temperature τ approaches 0, the degrees become the binary attributes.
"""

import numpy as np

from skillsight.model.model import Model
from skillsight.model.parameters import Parameters
from skillsight.numerics.lazy_scipy import scipy

# The clip on z / τ, which keeps 1 − d positive in single precision.
MAX_DEGREE_LOGIT = 14.0
# The column of each kind of term in the result of `expand_coefficients`.
_TERM_COLUMNS = {"intercept": 0, "effect": 1, "additive": 1, "conjunctive": 2, "disjunctive": 3}
_INTEGRATION_POINT_COUNT = 55
_ABILITY_NODE_SD = 1.4
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_MAX_BATCH_VALUES = 500_000


def build_required_matrix(model: Model) -> np.ndarray:
    """bool [item_step, attribute]"""
    required_matrix = np.zeros((len(model.item_models), len(model.attributes)), bool)
    for row, item_model in zip(required_matrix, model.item_models, strict=True):
        row[list(item_model.attributes)] = True
    return required_matrix


def build_closure_matrix(model: Model) -> np.ndarray:
    """bool [attribute, attribute]: the second is the first or one of its prerequisites."""
    return model.attributes.prerequisites | np.eye(len(model.attributes), dtype=bool)


def locate_coefficients(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The item step [coefficient] and the column [coefficient] of each, as in `expand_coefficients`."""
    steps = np.repeat(np.arange(len(model.item_models)), np.diff(model.coefficient_offsets))
    return steps, np.array([_TERM_COLUMNS[term.kind] for term in model.terms])


def expand_coefficients(model: Model, coefficients: np.ndarray) -> np.ndarray:
    """[..., item_step, 4]: the multipliers of 1, Σ d, Π d and 1 − Π(1 − d), from [..., coefficient]."""
    expanded_coefficients = np.zeros((*coefficients.shape[:-1], len(model.item_models), 4))
    expanded_coefficients[..., *locate_coefficients(model)] = coefficients
    expanded_coefficients[..., 1] /= [len(item_model.attributes) for item_model in model.item_models]
    return expanded_coefficients


def compute_degrees(model: Model, propensities: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """[..., attribute] from `propensities` [..., attribute]."""
    unconditional_degrees = scipy.special.expit(
        (propensities / temperature).clip(-MAX_DEGREE_LOGIT, MAX_DEGREE_LOGIT)
    )
    if not model.attributes.prerequisites.any():
        return unconditional_degrees
    return np.exp(np.log(unconditional_degrees) @ build_closure_matrix(model).T)


def compute_response_probabilities(model: Model, coefficients: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """P(correct) [..., row, item_step] from `coefficients` [..., coefficient] and [..., row, attribute]."""
    required_matrix = build_required_matrix(model).T.astype(float)
    expanded_coefficients = expand_coefficients(model, coefficients)[..., None, :, :]
    logits = expanded_coefficients[..., 0] + expanded_coefficients[..., 1] * (degrees @ required_matrix)
    logits += expanded_coefficients[..., 2] * np.exp(np.log(degrees) @ required_matrix)
    logits -= expanded_coefficients[..., 3] * np.expm1(np.log1p(-degrees) @ required_matrix)
    return scipy.special.expit(logits)


def sample_propensities(parameters: Parameters, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """z [row, attribute] of new students in `group` [row]."""
    means = parameters.slope[group] * rng.standard_normal((len(group), 1)) - parameters.difficulty[group]
    return means + rng.logistic(size=means.shape)


def compute_guess_and_slip(model: Model, draws: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """Each [draw, item_step]: P(correct | z < 0 for all its attributes) and P(incorrect | all are mastered).

    Both average over the degrees of such students, with groups weighted equally, by quasi-Monte Carlo.
    """
    values_per_draw = _INTEGRATION_POINT_COUNT * (len(model.item_models) + len(model.attributes))
    batch_size = max(_MAX_BATCH_VALUES // values_per_draw, 1)
    batches = (
        draws.select(slice(start, start + batch_size))
        for start in range(0, len(draws.coefficients), batch_size)
    )
    guess, slip = np.concatenate([_integrate_guess_and_slip(model, batch) for batch in batches], axis=1)
    return guess, slip


def _integrate_guess_and_slip(model: Model, draws: Parameters) -> tuple[np.ndarray, np.ndarray]:
    point_count = max(_INTEGRATION_POINT_COUNT, 4 * len(model.groups))
    quantiles = (np.arange(point_count) + 0.5) / point_count
    # The nodes are overdispersed, because the masters of difficult attributes are in the tail of θ.
    ability = _ABILITY_NODE_SD * scipy.special.ndtri(quantiles)[:, None]
    log_node_weights = ability**2 * (_ABILITY_NODE_SD**-2 - 1) / 2
    # A Kronecker sequence, so that neighboring nodes have dissimilar noise.
    uniforms = (
        np.arange(point_count)[:, None] * _GOLDEN_RATIO + np.arange(len(model.attributes)) * 2**0.5 + 0.3
    ) % 1
    group = np.arange(point_count) % len(model.groups)
    means = draws.slope[:, group] * ability - draws.difficulty[:, group]
    temperature = draws.temperature[:, None]
    required_matrix = build_required_matrix(model)

    def compute_conditional_mean(sign: int, is_conditioned: np.ndarray) -> np.ndarray:
        """`is_conditioned` [item_step, attribute] selects the propensities with this `sign`."""
        log_sign_probability = scipy.special.log_expit(sign * means)
        truncated_propensities = means - sign * scipy.special.logit(uniforms * np.exp(log_sign_probability))
        degrees = compute_degrees(model, truncated_propensities, temperature)
        weights = scipy.special.softmax(
            log_node_weights + log_sign_probability @ is_conditioned.T.astype(float), axis=1
        )
        return np.sum(weights * compute_response_probabilities(model, draws.coefficients, degrees), axis=1)

    return compute_conditional_mean(-1, required_matrix), 1 - compute_conditional_mean(
        1, required_matrix @ build_closure_matrix(model)
    )
