"""The partial-mastery model as JAGS code, with its initial values."""

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.jags.code import CodeBuilder, format_indices, stack_padded
from skillsight.estimation.jags.priors import format_prior
from skillsight.model import Model, Parameters
from skillsight.model import partial_mastery_priors as priors
from skillsight.model.partial_mastery import build_closure_matrix, build_required_matrix


def write_partial_mastery(code: CodeBuilder, model: Model, encoded: EncodedResponses) -> list[str]:
    """Writes the model block except for the fit statistics. Returns the nodes of the hyperparameters."""
    _write_hyperpriors(code, model)
    _write_items(code, model)
    _write_students(code, model, encoded)
    _write_responses(code, model, encoded)
    return priors.list_hyperparameters(model)


def _format_normal(mean: float | str, sd: float) -> str:
    return f"dnorm({mean if isinstance(mean, str) else format(mean, '.12g')}, {sd**-2:.12g})"


def _write_hyperpriors(code: CodeBuilder, model: Model) -> None:
    code.start_section("The temperature, and the priors that items and skills share")
    temperature = model.priors.by_name["temperature"]
    code.write_lines(
        f"temperature_logit ~ {_format_normal(temperature.a, temperature.b**0.5)}",
        f"temperature_excess <- {priors.TEMPERATURE_RANGE:.12g} * ilogit(temperature_logit)",
        f"temperature <- {priors.MIN_TEMPERATURE} + temperature_excess",
    )
    names = priors.list_hyperparameters(model)
    for name in names:
        mean, sd = priors.HYPERPRIORS[name]
        shifted_mean = f"{mean:.12g} + {priors.EFFECT_TEMPERATURE_EXPONENT} * log(1 + temperature_excess)"
        code.write_lines(
            f"{name} ~ {_format_normal(shifted_mean if name == 'log_effect_mean' else mean, sd)}"
        )
    code.write_lines(f"location_precision <- ({priors.MIN_LOCATION_SD} + exp(log_location_sd)) ^ -2")
    code.add_monitors("temperature", *names)


def _write_items(code: CodeBuilder, model: Model) -> None:
    code.start_section(
        "An item's logit rises by effect from no mastery to full mastery, and is location halfway"
    )
    code.add_data(n_items=len(model.item_models))
    with code.open_block("for (i in 1:n_items)"):
        code.write_lines(
            "location[i] ~ dnorm(location_mean, location_precision)",
            f"log_effect[i] ~ {_format_normal('log_effect_mean', priors.LOG_EFFECT_SD)}",
            "effect[i] <- exp(log_effect[i])",
            "intercept[i] <- location[i] - effect[i] / 2",
        )
    code.add_monitors("intercept", "effect")
    if not len(step_indices := np.flatnonzero(build_required_matrix(model).sum(1) > 1)):
        return
    code.start_section(
        "With several skills, the effect has an additive, a conjunctive and a disjunctive part"
    )
    with code.open_block(f"for (i in {format_indices(step_indices)})"):
        code.write_lines(
            "additive[i] <- effect[i] / (1 + exp(conjunctive_logit[i]) + exp(disjunctive_logit[i]))"
        )
        for component in ("conjunctive", "disjunctive"):
            code.write_lines(
                f"{component}_logit[i] ~ {_format_normal(f'{component}_mean', priors.WEIGHT_LOGIT_SD)}",
                f"{component}[i] <- additive[i] * exp({component}_logit[i])",
            )
    code.add_monitors("additive", "conjunctive", "disjunctive")


def _write_students(code: CodeBuilder, model: Model, encoded: EncodedResponses) -> None:
    closures = [np.flatnonzero(row) + 1 for row in build_closure_matrix(model)]
    code.add_data(
        n_rows=len(encoded.responses),
        n_cohorts=len(model.groups),
        cohort=encoded.group + 1,
        n_skills=len(closures),
        n_below=list(map(len, closures)),
        below=stack_padded(closures),
    )
    difficulty = model.priors.by_name["difficulty"]
    slope = model.priors.by_name["slope"]
    code.start_section("Higher-order structure. Each cohort (group of students) has its own parameters.")
    with code.open_block("for (h in 1:n_cohorts)"), code.open_block("for (k in 1:n_skills)"):
        if difficulty.hyperprior:
            code.write_lines(f"difficulty[h, k] ~ {_format_normal('difficulty_mean', priors.DIFFICULTY_SD)}")
        else:
            code.write_lines(f"difficulty[h, k] ~ {format_prior(difficulty)}")
        if slope.hyperprior:
            code.write_lines(f"slope[h, k] ~ dlnorm(log_slope_mean, {priors.LOG_SLOPE_SD**-2:.12g})")
        else:
            code.write_lines(f"slope[h, k] ~ {format_prior(slope)} T(0, )")
    code.add_monitors("difficulty", "slope")

    code.start_section(
        "A skill is mastered where z is positive for it and for all below it (prerequisites and\n"
        "lower levels). The items depend on its degree."
    )
    with code.open_block("for (n in 1:n_rows)"):
        code.write_lines("theta[n] ~ dnorm(0, 1)")
        with code.open_block("for (k in 1:n_skills)"):
            code.write_lines(
                "noise[n, k] ~ dlogis(0, 1)",
                "z[n, k] <- slope[cohort[n], k] * theta[n] - difficulty[cohort[n], k] + noise[n, k]",
                "own_degree[n, k] <- ilogit(z[n, k] / temperature)",
                "degree[n, k] <- prod(own_degree[n, below[k, 1:n_below[k]]])",
                "alpha[n, k] <- min(z[n, below[k, 1:n_below[k]]]) > 0",
            )


def _write_responses(code: CodeBuilder, model: Model, encoded: EncodedResponses) -> None:
    attribute_counts = build_required_matrix(model).sum(1)
    rows, step_indices = np.nonzero(encoded.responses != MISSING)
    order = np.argsort(attribute_counts[step_indices] > 1, kind="stable")
    rows, step_indices = rows[order], step_indices[order]
    is_multi_attribute = attribute_counts[step_indices] > 1
    code.add_data(
        n_answers=len(rows),
        y=encoded.responses[rows, step_indices],
        row=rows + 1,
        item=step_indices + 1,
        needs=stack_padded([np.add(item_model.attributes, 1) for item_model in model.item_models]),
    )
    code.start_section("The answers: first to items of one skill, then to items of several")
    if not is_multi_attribute.all():
        with code.open_block(f"for (j in {format_indices(np.flatnonzero(~is_multi_attribute))})"):
            code.write_lines(
                "logit(p_answer[j]) <- intercept[item[j]] +",
                "  effect[item[j]] * degree[row[j], needs[item[j], 1]]",
            )
    if is_multi_attribute.any():
        code.add_data(n_needs=attribute_counts)
        degree_expression = "degree[row[j], needs[item[j], 1:n_needs[item[j]]]]"
        with code.open_block(f"for (j in {format_indices(np.flatnonzero(is_multi_attribute))})"):
            code.write_lines(
                "logit(p_answer[j]) <- intercept[item[j]] +",
                f"  additive[item[j]] * mean({degree_expression}) +",
                f"  conjunctive[item[j]] * prod({degree_expression}) +",
                f"  disjunctive[item[j]] * (1 - prod(1 - {degree_expression}))",
            )
    code.write_lines("for (j in 1:n_answers) { y[j] ~ dbern(p_answer[j]) }")


def sample_partial_mastery_values(
    model: Model, rng: np.random.Generator, center: Parameters | None
) -> dict[str, np.ndarray]:
    """Initial values by node, dispersed around `center`, or around defaults if it is None."""
    step_count = len(model.item_models)
    structural_shape = (len(model.groups), len(model.attributes))
    values = {
        "location": rng.normal(0, 0.3, step_count),
        "log_effect": rng.normal(1, 0.2, step_count),
        "difficulty": rng.normal(0, 0.3, structural_shape),
        "slope": rng.lognormal(0, 0.2, structural_shape),
    }
    if center is not None:
        intercepts = center.coefficients[model.coefficient_offsets[:-1]]
        effects = np.add.reduceat(center.coefficients, model.coefficient_offsets[:-1]) - intercepts
        values["location"] += intercepts + effects / 2
        values["log_effect"] += np.log(effects) - 1
        values["difficulty"] += center.difficulty
        values["slope"] *= center.slope
    return values
