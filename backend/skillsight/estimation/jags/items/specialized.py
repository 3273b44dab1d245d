"""The loop bodies of the specialized parameterizations."""

from collections.abc import Callable

import numpy as np

from skillsight.estimation.jags.code import stack_padded
from skillsight.estimation.jags.items.block import ItemBlock
from skillsight.estimation.jags.items.nodes import Parameterization, select_parameterization
from skillsight.model.priors import is_guess_truncated


def _write_guess(block: ItemBlock, slip_expression: str) -> None:
    if is_guess_truncated(block.item_model, block.priors_by_node["guess"], block.model.monotone):
        block.code.write_lines(f"guess[i] ~ {block.format_prior('guess')} T(, 1 - {slip_expression})")
    else:
        block.write_scalar("guess")
        if block.model.monotone:
            block.write_constraint("monotone", f"guess[i] < 1 - {slip_expression}", "skills raise the chance")
    block.code.write_lines("chance[i, 1] <- guess[i]")


def _write_guess_and_slip(block: ItemBlock) -> None:
    """DINA and DINO."""
    block.write_scalar("slip")
    _write_guess(block, "slip[i]")
    block.code.write_lines("chance[i, 2] <- 1 - slip[i]")


def _write_count_based(block: ItemBlock) -> None:
    """The flexible model. Its Dirichlet increments from guess to 1 − slip are sampled by stick-breaking."""
    code = block.code
    block.write_scalar("slip")
    _write_guess(block, "slip[i]")
    block.add_term_counts("partial")
    code.write_lines("# The chance climbs a stair for each skill held. Their heights are Dirichlet(shape).")
    with code.open_block("for (t in 1:(n_partial[i] + 1))"):
        if block.priors_by_node["partial"].hyperprior:
            code.write_lines(
                "shape[i, t] <- 1 + partial_even / (n_partial[i] + 1) +",
                "  partial_any * (t == 1) + partial_all * (t > n_partial[i])",
            )
        else:
            code.write_lines("shape[i, t] <- 1")
    with code.open_block("for (t in 1:n_partial[i])"):
        code.write_lines(
            "share_of_rest[i, t] ~ dbeta(shape[i, t], sum(shape[i, (t + 1):(n_partial[i] + 1)]))",
            "partial[i, t] <- chance[i, t] + share_of_rest[i, t] * (1 - slip[i] - chance[i, t])",
            "chance[i, t + 1] <- partial[i, t]",
        )
    code.write_lines("chance[i, n_partial[i] + 2] <- 1 - slip[i]")


def _write_separate_slips(block: ItemBlock) -> None:
    """DINA with a slip for each strategy."""
    slips = block.write_vector_prior("strategy_slip", block.format_prior("strategy_slip"))
    _write_guess(block, f"max({slips.values})")
    block.write_group_loop(f"chance[i, g] <- max((1 - {slips.values}) * {slips.design_row})", first_group=2)


def _write_logit_two_group(block: ItemBlock) -> None:
    """RDINA."""
    block.code.write_lines(
        f"intercept[i] ~ {block.format_prior('intercept')}",
        f"effect[i] ~ {block.format_prior('effect', is_monotone_effect=True)}",
        "logit(chance[i, 1]) <- intercept[i]",
        "logit(chance[i, 2]) <- intercept[i] + effect[i]",
    )


def _write_logit_effects(block: ItemBlock) -> None:
    """LLM and LCDM."""
    has_interactions = "interaction" in block.priors_by_node
    block.code.write_lines(f"intercept[i] ~ {block.format_prior('intercept')}")
    effects = [block.write_vector_prior("main", block.format_prior("main", is_monotone_effect=True))]
    if has_interactions:
        effects.append(block.write_vector_prior("interaction", block.format_prior("interaction")))
    summands = [f"  inprod({effect.values}, {effect.design_row})" for effect in effects]
    predictor = " +\n".join(["log_odds[i, g] <- intercept[i]", *summands])
    block.write_group_loop(*predictor.splitlines(), "logit(chance[i, g]) <- log_odds[i, g]")
    if has_interactions:
        block.write_monotonicity_constraint("log_odds")


def _write_penalties(block: ItemBlock) -> None:
    """The rRUM."""
    block.code.write_lines(f"pi_star[i] ~ {block.format_prior('pi_star')}")
    penalties = block.write_vector_prior("r_star", block.format_prior("r_star"))
    block.write_group_loop(f"chance[i, g] <- pi_star[i] * prod({penalties.values} ^ {penalties.design_row})")


def _write_additive(block: ItemBlock) -> None:
    """The A-CDM."""
    block.code.write_lines("baseline[i] ~ dunif(0, 1)")
    deltas = block.write_vector_prior("delta", f"dunif({0 if block.model.monotone else -1}, 1)")
    block.write_group_loop(f"chance[i, g] <- baseline[i] + inprod({deltas.values}, {deltas.design_row})")
    block.write_range_constraint()


def _write_free_probabilities(block: ItemBlock) -> None:
    """G-DINA. The probabilities mix faster than the deltas, and the linear map preserves a uniform prior."""
    code = block.code
    contrasts = [
        np.linalg.inv(item_model.design.matrix)[1:]
        if select_parameterization(item_model) is Parameterization.FREE_PROBABILITIES
        else np.zeros((1, 1))
        for item_model in block.model.item_models
    ]
    block.add_term_counts("delta")
    code.add_data(contrast=stack_padded(contrasts).round())
    block.write_group_loop("chance[i, g] ~ dbeta(1, 1)")
    block.write_monotonicity_constraint("chance")
    code.write_lines("baseline[i] <- chance[i, 1]")
    with code.open_block("for (t in 1:n_delta[i])"):
        code.write_lines("delta[i, t] <- inprod(contrast[i, t, 1:n_groups[i]], chance[i, 1:n_groups[i]])")


SPECIALIZED_WRITERS: dict[Parameterization, Callable[[ItemBlock], None]] = {
    Parameterization.GUESS_AND_SLIP: _write_guess_and_slip,
    Parameterization.COUNT_BASED: _write_count_based,
    Parameterization.SEPARATE_SLIPS: _write_separate_slips,
    Parameterization.LOGIT_TWO_GROUP: _write_logit_two_group,
    Parameterization.LOGIT_EFFECTS: _write_logit_effects,
    Parameterization.PENALTIES: _write_penalties,
    Parameterization.ADDITIVE: _write_additive,
    Parameterization.FREE_PROBABILITIES: _write_free_probabilities,
}
