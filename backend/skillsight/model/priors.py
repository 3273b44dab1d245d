"""Prior distributions and their presets."""

import math
from typing import Literal, NamedTuple

from skillsight.model.measurement import ItemModel, Link

SHAPE_RANGE = (0.1, 5.0)
MEAN_VARIANCE = 2.0
LOG_WEIGHT = (math.log(20), 0.5)
_HYPERPARAMETERS = {
    ("beta", "hyperpriors"): ("a", "b"),
    ("normal", "hyperpriors"): ("mean", "precision"),
    ("beta", "pooled"): ("mode", "weight"),
    ("dirichlet", "pooled"): ("any", "even", "all"),
}


class Prior(NamedTuple):
    """beta(a, b), normal(mean a, variance b), logitnormal likewise, gamma(shape a, rate b), dirichlet(a) or
    uniform. The family "fixed" is the point mass at a.

    It applies to the native parameter, truncated to the monotone region. A hierarchical prior names its
    `hyperprior`, and all items have the same hyperparameters:

    hyperpriors  beta: each shape ~ uniform(*SHAPE_RANGE)
                 normal: mean ~ normal(a, MEAN_VARIANCE), precision ~ gamma(1, 1)
    pooled       beta(1 + weight·mode, 1 + weight·(1 − mode)): logit mode ~ normal(a, b),
                 log weight ~ normal(*LOG_WEIGHT)
                 dirichlet, on the flexible model's K increments from guess to 1 − slip: each shape is
                 1 + even/K, plus `any` for the first and `all` for the last; the log of each ~ normal(a, b)
    partial      as `partial_mastery_priors.py` defines
    """

    family: str
    a: float = 1
    b: float = 1
    hyperprior: Literal["", "hyperpriors", "pooled", "partial"] = ""

    def __str__(self) -> str:
        if self.hyperprior == "partial":
            return f"{self.family}, learnt from the data"
        if self.hyperprior:
            return f"{self.family}, learnt from all items"
        if self.family == "fixed":
            return f"fixed at {self.a:g}"
        if self.family == "uniform":
            return self.family
        if self.family == "dirichlet":
            return f"dirichlet({self.a:g})"
        return f"{self.family}({self.a:g}, {self.b:g})"

    @property
    def hyperparameters(self) -> tuple[str, ...]:
        return _HYPERPARAMETERS.get((self.family, self.hyperprior), ())

    @property
    def has_mode(self) -> bool:
        """False where the density is unbounded, so that EM has no maximum to find."""
        return self.family not in ("beta", "dirichlet") or min(self.a, self.b) >= 1


class Priors(NamedTuple):
    """
    coefficients  one for each coefficient; UNIFORM where it has none
    by_name       those of the structure and the random effects; under EM, only those that the user set
    """

    coefficients: tuple[Prior, ...]
    by_name: dict[str, Prior]


UNIFORM = Prior("uniform")
FLAT_PRIORS = {
    "guess": Prior("beta"),
    "slip": Prior("beta"),
    "pi_star": Prior("beta"),
    "r_star": Prior("beta"),
    "intercept": Prior("normal", -1.096, 4),
    "effect": Prior("normal", 2.192, 4),
    "main": Prior("normal", 0, 4),
    "interaction": Prior("normal", 0, 4),
    "shares": Prior("dirichlet"),
    "mastery": Prior("beta"),
    "difficulty": Prior("normal", 0, 4),
    "slope": Prior("normal", 0, 4),
    "testlet_precision": Prior("gamma"),
    "testlet_sd": Prior("normal", 0, 1),
    "anchor_precision": Prior("gamma"),
    "occasion_mean": Prior("normal", 0, 4),
    "temperature": Prior("logitnormal", -2, 4),
    "covariate": Prior("normal", 0, 4),
}
_INFORMATIVE_PRIORS = FLAT_PRIORS | {
    "guess": Prior("beta", 1, 3),
    "slip": Prior("beta", 1, 3),
    "pi_star": Prior("beta", 3, 1),
    "r_star": Prior("beta", 3, 1),
}
_HIERARCHICAL_PRIORS = FLAT_PRIORS | {
    name: FLAT_PRIORS[name]._replace(hyperprior="hyperpriors")
    for name in ("guess", "slip", "pi_star", "r_star", "intercept", "effect", "main")
}
_POOLED_PRIORS = _HIERARCHICAL_PRIORS | {
    "guess": Prior("beta", -0.7, 1, "pooled"),
    "slip": Prior("beta", -1.0, 0.7, "pooled"),
    "partial": Prior("dirichlet", 0.5, 2.25, "pooled"),
    # With the flat priors, a small sample of noisy items can put a mastery rate at 0 or 1.
    "difficulty": Prior("normal", 0, 2),
    "slope": Prior("normal", 1, 1),
}
PARTIAL_MASTERY_PRIORS = {
    **dict.fromkeys(("intercept", "difficulty"), Prior("normal", hyperprior="partial")),
    **dict.fromkeys(("effect", "slope"), Prior("lognormal", hyperprior="partial")),
    **dict.fromkeys(
        ("additive", "conjunctive", "disjunctive"),
        Prior("logistic-normal share of a lognormal effect", hyperprior="partial"),
    ),
    "temperature": FLAT_PRIORS["temperature"],
}
# The priors of partial mastery that the fit option `priors` can replace.
PARTIAL_MASTERY_SETTINGS = ("difficulty", "slope", "temperature")
PRESETS = {
    "flat": FLAT_PRIORS,
    "informative": _INFORMATIVE_PRIORS,
    "hyperpriors": _HIERARCHICAL_PRIORS,
    "pooled": _POOLED_PRIORS,
}


def is_guess_truncated(item_model: ItemModel, guess_prior: Prior, monotone: bool) -> bool:
    """Whether the prior is p(slip)·p(guess | slip), with the guess renormalized on (0, 1 − slip)."""
    model_type = item_model.model_type
    is_dina_or_dino = model_type.condensation is not None and model_type.link is Link.IDENTITY
    return monotone and is_dina_or_dino and guess_prior.hyperprior != "pooled" and not item_model.is_fixed[0]
