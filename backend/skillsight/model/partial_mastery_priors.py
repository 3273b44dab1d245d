"""The hierarchical priors of the partial-mastery model. The benchmarks of `auto` validate them.

An item's logit rises from location − effect/2 to location + effect/2. With several attributes, the effect is
split into its additive, conjunctive and disjunctive parts in the ratio 1 : exp(c) : exp(d).

    location        ~ normal(location_mean, sd = MIN_LOCATION_SD + exp(log_location_sd))
    log effect      ~ normal(log_effect_mean, sd = LOG_EFFECT_SD)
    c, d            ~ normal(conjunctive_mean or disjunctive_mean, sd = WEIGHT_LOGIT_SD)
    difficulty      ~ normal(difficulty_mean, sd = DIFFICULTY_SD), unless the user sets its prior
    log slope       ~ normal(log_slope_mean, sd = LOG_SLOPE_SD), unless the user sets its prior
    (τ − MIN_TEMPERATURE) / TEMPERATURE_RANGE ~ the logit-normal prior named "temperature"
"""

import math

from skillsight.model.model import Model

# The density has steps of width τ, which bound the step size of Hamiltonian Monte Carlo.
MIN_TEMPERATURE = 0.2
# With a larger τ the degrees are nearly linear in z, and the responses no longer locate the threshold z = 0.
MAX_TEMPERATURE = 1.5
TEMPERATURE_RANGE = MAX_TEMPERATURE - MIN_TEMPERATURE
MIN_LOCATION_SD = 0.2
LOG_EFFECT_SD = 0.3
WEIGHT_LOGIT_SD = 0.8
DIFFICULTY_SD = 1.15
LOG_SLOPE_SD = 0.3
# Degrees vary less as τ grows, so the same discrimination takes a larger effect. The prior mean of
# log_effect_mean rises by this × log(1 + τ − MIN_TEMPERATURE), or weak items would be evidence of a large τ.
EFFECT_TEMPERATURE_EXPONENT = 0.6
# The mean and standard deviation of each hyperparameter's normal prior.
HYPERPRIORS = {
    "location_mean": (0.0, 0.6),
    "log_effect_mean": (math.log(2.95), 0.45),
    "conjunctive_mean": (0.0, 2.0),
    "disjunctive_mean": (-1.0, 2.0),
    "difficulty_mean": (0.0, 0.6),
    "log_slope_mean": (math.log(1.8), 0.4),
    "log_location_sd": (math.log(0.2), 1.2),
}


def list_hyperparameters(model: Model) -> list[str]:
    """The keys of HYPERPRIORS on which some parameter of `model` depends."""
    has_weights = any(len(item_model.attributes) > 1 for item_model in model.item_models)
    is_used = {
        "conjunctive_mean": has_weights,
        "disjunctive_mean": has_weights,
        "difficulty_mean": bool(model.priors.by_name["difficulty"].hyperprior),
        "log_slope_mean": bool(model.priors.by_name["slope"].hyperprior),
    }
    return [name for name in HYPERPRIORS if is_used.get(name, True)]
