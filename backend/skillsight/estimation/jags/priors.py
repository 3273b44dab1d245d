"""The priors of `skillsight.model.priors` in JAGS syntax."""

from skillsight.estimation.jags.code import CodeBuilder
from skillsight.model import Model
from skillsight.model.priors import LOG_WEIGHT, MEAN_VARIANCE, SHAPE_RANGE, Prior


def format_prior(prior: Prior, prior_name: str = "") -> str:
    """A hierarchical prior refers to the hyperparameter nodes whose prefix is `prior_name`."""
    if prior.hyperprior and prior.family == "normal":
        return f"dnorm({prior_name}_mean, {prior_name}_precision)"
    if prior.hyperprior:
        return f"dbeta({prior_name}_a, {prior_name}_b)"
    if prior.family == "normal":
        return _format_normal(prior.a, prior.b)
    family = "beta" if prior.family == "uniform" else prior.family
    return f"d{family}({prior.a:.12g}, {prior.b:.12g})"


def write_hyperpriors(code: CodeBuilder, model: Model) -> list[str]:
    """Returns the nodes of the hyperparameters."""
    hierarchical_priors = {
        term.prior_name: prior
        for term, prior in zip(model.terms, model.priors.coefficients, strict=True)
        if prior.hyperprior
    }
    if hierarchical_priors:
        code.start_section("The items share priors that are learnt from the data")
    all_nodes = []
    for name, prior in hierarchical_priors.items():
        nodes = [f"{name}_{hyperparameter}" for hyperparameter in prior.hyperparameters]
        all_nodes += nodes
        if prior.family == "normal":
            code.write_lines(
                f"{name}_mean ~ {_format_normal(prior.a, MEAN_VARIANCE)}", f"{name}_precision ~ dgamma(1, 1)"
            )
        elif prior.hyperprior == "hyperpriors":
            code.write_lines(*(f"{node} ~ dunif{SHAPE_RANGE}" for node in nodes))
        elif prior.family == "dirichlet":
            for node in nodes:
                _write_log_normal(code, node, prior.a, prior.b)
        else:
            code.write_lines(
                f"{name}_logit ~ {_format_normal(prior.a, prior.b)}", f"{name}_mode <- ilogit({name}_logit)"
            )
            _write_log_normal(code, f"{name}_weight", *LOG_WEIGHT)
            code.write_lines(
                f"{name}_a <- 1 + {name}_weight * {name}_mode",
                f"{name}_b <- 1 + {name}_weight * (1 - {name}_mode)",
            )
    code.add_monitors(*all_nodes)
    return all_nodes


def _write_log_normal(code: CodeBuilder, node: str, mean: float, variance: float) -> None:
    """The logarithm is the stochastic node, which mixes faster than dlnorm."""
    code.write_lines(f"log_{node} ~ {_format_normal(mean, variance)}", f"{node} <- exp(log_{node})")


def _format_normal(mean: float, variance: float) -> str:
    return f"dnorm({mean:.12g}, {1 / variance:.12g})"
