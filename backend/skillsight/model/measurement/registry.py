"""The one registry of item models. An entry makes a model available to every engine and analysis."""

from typing import Literal, NamedTuple

from skillsight.model.measurement import terms
from skillsight.model.measurement.links import Link


class ItemModelType(NamedTuple):
    """
    max_skills           the maximum attribute count of one item
    supports_strategies  an item may have several strategies
    condensation         for a model with two latent groups, whether success needs all attributes or any
    is_saturated         every reduced profile has a probability of its own, so all other models nest in it
    is_count_based       the probabilities are guess, one for each partial count of attributes, and 1 − slip
    nested_in            the unsaturated models that include this one
    logit_equivalent     the same model on the logit link, which random effects require
    """

    title: str
    link: Link
    build_terms: terms.TermBuilder
    max_skills: int = 16
    supports_strategies: bool = False
    condensation: Literal["conjunctive", "disjunctive"] | None = None
    is_saturated: bool = False
    is_count_based: bool = False
    nested_in: tuple[str, ...] = ()
    logit_equivalent: str | None = None


ITEM_MODELS = {
    "dina": ItemModelType(
        "DINA",
        Link.IDENTITY,
        terms.build_dina_terms,
        supports_strategies=True,
        condensation="conjunctive",
        nested_in=("rdina", "flexible"),
        logit_equivalent="rdina",
    ),
    "rdina": ItemModelType(
        "RDINA",
        Link.LOGIT,
        terms.build_rdina_terms,
        supports_strategies=True,
        condensation="conjunctive",
        nested_in=("dina", "flexible"),
    ),
    "dino": ItemModelType(
        "DINO", Link.IDENTITY, terms.build_dino_terms, condensation="disjunctive", nested_in=("flexible",)
    ),
    "acdm": ItemModelType(
        "A-CDM", Link.IDENTITY, terms.create_effect_builder("baseline", "delta"), max_skills=10
    ),
    "llm": ItemModelType("LLM", Link.LOGIT, terms.create_effect_builder("intercept", "main"), max_skills=10),
    "rrum": ItemModelType("rRUM", Link.LOG, terms.build_rrum_terms, max_skills=10),
    "lcdm": ItemModelType(
        "LCDM",
        Link.LOGIT,
        terms.create_effect_builder("intercept", "main", "interaction"),
        max_skills=8,
        is_saturated=True,
    ),
    "gdina": ItemModelType(
        "G-DINA",
        Link.IDENTITY,
        terms.create_effect_builder("baseline", "delta", "delta"),
        max_skills=8,
        is_saturated=True,
        logit_equivalent="lcdm",
    ),
    "flexible": ItemModelType("Flexible", Link.IDENTITY, terms.build_flexible_terms, is_count_based=True),
}

# The design of a DINA item under strategies="separate". Users cannot name it as a model.
SEPARATE_SLIPS = ITEM_MODELS["dina"]._replace(link=Link.MAXIMUM, build_terms=terms.build_separate_slip_terms)
# The design of a flexible item under partial mastery.
PARTIAL_MASTERY = ItemModelType("Partial mastery", Link.LOGIT, terms.build_partial_mastery_terms)
