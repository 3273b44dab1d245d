"""The options of a fit, defined once for the library, the CLI, the form and the API."""

import json
import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator

from skillsight.model import ITEM_MODELS
from skillsight.model.attributes import Hierarchy
from skillsight.validation import build_unique_mapping, validate_options

# The literature's other names for item models: (title, key of ITEM_MODELS) by synonym.
_MODEL_SYNONYMS = {"crum": ("C-RUM", "llm"), "ncrum": ("NC-RUM", "rrum")}


def parse_json_text(value: Any) -> Any:
    """Decodes `value` if it is a JSON list or mapping, since flags and forms supply only strings."""
    if isinstance(value, str) and re.match(r'\s*[\[{]\s*["\[{]', value):
        return json.loads(value, object_pairs_hook=build_unique_mapping)
    return value


class FitOptions(BaseModel):
    """The options of `fit`. A result's `options` have every automatic choice resolved."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str | list[str] | dict[str, str] = Field(
        default="auto",
        description=f"How skills produce answers: {', '.join(['auto', *ITEM_MODELS])}. "
        'For a different one for each item, list them in order ("dina,llm") or by name ("Q1=dina,Q2=llm").',
    )
    partial_mastery: bool | None = Field(
        default=None,
        description="Whether skills come in degrees; left out, on for auto and off for a named model.",
    )
    structure: Literal["auto", "saturated", "independent", "higher-order", "transition"] = Field(
        default="auto",
        description="How profiles are spread over students; saturated once a model is named. "
        "Over occasions it is transition, or higher-order once a model is named.",
    )
    hierarchy: Hierarchy | None = Field(
        default=None, description='Prerequisites, such as "add>multiply,multiply>divide".'
    )
    strategies: Literal["shared", "separate", "kept"] = Field(
        default="shared",
        description="Where items have several strategies: one slip shared by all, a separate slip for each, "
        "or one strategy, of at most 12, kept by a student for the whole test.",
    )
    engine: Literal["auto", "em", "mcmc", "jags"] = Field(default="auto", description="How to estimate.")
    monotone: bool = Field(default=True, description="Mastering a skill never lowers the chance of success.")
    starts: int | None = Field(
        default=None, ge=1, le=10_000, description="EM starts; left out, as many as the model needs."
    )
    chains: int | None = Field(default=None, ge=1, le=32, description="Chains of a sampler.")
    iterations: int | None = Field(
        default=None,
        ge=1,
        le=10_000_000,
        description="Iterations of each chain, warm-up included; left out, the run extends itself until it "
        "has converged. For EM, the most passes over the data.",
    )
    warmup: int | None = Field(default=None, ge=0, description="Iterations to discard; left out, half.")
    priors: str | dict[str, str] | None = Field(
        default=None,
        description="A preset (flat, informative, hyperpriors), values by parameter and item, or both: "
        '"informative; slip=beta(1,9); guess[Q3]=beta(5,5)".',
    )
    fixed: dict[str, FiniteFloat] | None = Field(
        default=None,
        description="Item parameters that are held at a value and not estimated, by parameter and item: "
        '"guess[Q3]=0.25; main[Q4, add]=1.5". Without an item, the value holds for every item.',
    )
    initial_values: dict[str, FiniteFloat] | None = Field(
        default=None,
        description="Item parameters at which EM's first start and every chain begin, written like fixed.",
    )
    covariates: list[str] | None = Field(
        default=None,
        description="Roster columns that predict general ability. A column of numbers is numeric, and "
        'any other is categorical; "factor(school)" makes numbers categorical.',
    )
    group: str | None = Field(
        default=None, description="The roster column whose groups each get a structure."
    )
    weight: str | None = Field(default=None, description="The roster column of sampling weights (EM).")
    seed: int = Field(default=1, ge=0, lt=2**32, description="The same seed gives the same result.")
    threads: int | None = Field(
        default=None,
        ge=1,
        le=256,
        description="Threads to use; left out, every core. The result is the same.",
    )

    _parse_json = field_validator("model", "hierarchy", "priors", mode="before")(parse_json_text)

    @field_validator("fixed", "initial_values", mode="before")
    @classmethod
    def _parse_parameter_values(cls, values: Any) -> Any:
        values = parse_json_text(values)
        if isinstance(values, str):
            entries = (entry.rpartition("=") for entry in re.split(r"[;\n]", values) if entry.strip())
            values = build_unique_mapping((key.strip(), value.strip()) for key, _, value in entries)
            if "" in values:
                raise ValueError(f'write {values[""]!r} as a name and a value, like "guess[Q3]=0.25"')
        return None if isinstance(values, dict) and not values else values

    @field_validator("covariates", mode="before")
    @classmethod
    def _parse_covariates(cls, names: Any) -> Any:
        names = parse_json_text(names)
        if isinstance(names, str):
            names = [name.strip() for name in names.split(",") if name.strip()]
        return None if isinstance(names, list | tuple) and not names else names

    @field_validator("model")
    @classmethod
    def _parse_model_option(cls, model: str | list[str] | dict[str, str]) -> str | list[str] | dict[str, str]:
        if isinstance(model, str) and "=" in model:
            entries = (entry.rpartition("=") for entry in model.split(","))
            model = build_unique_mapping((item.strip(), name.strip()) for item, _, name in entries)
        elif isinstance(model, str) and "," in model:
            model = model.split(",")
        if isinstance(model, str):
            return _parse_model_name(model, ("auto", *ITEM_MODELS))
        if isinstance(model, list):
            return [_parse_model_name(name, tuple(ITEM_MODELS)) for name in model]
        return {item: _parse_model_name(name, tuple(ITEM_MODELS)) for item, name in model.items()}

    @classmethod
    def from_values(cls, **options: Any) -> Self:
        """Validates `options`. Raises an InputError that names the first invalid option."""
        return validate_options(cls, options)

    def replace(self, **updates: Any) -> Self:
        """A validated copy with `updates`."""
        return self.from_values(**self.model_dump() | updates)


def reject_model_synonym(text: str) -> None:
    """Raises ValueError, naming the canonical model, if `text` is a synonym of an item model."""
    if synonym := _MODEL_SYNONYMS.get(_normalize_model_name(text)):
        title, name = synonym
        raise ValueError(f"the {title} is the {ITEM_MODELS[name].title}, which is called {name} here")


def _normalize_model_name(text: str) -> str:
    return text.strip().lower().replace("-", "")


def _parse_model_name(text: str, valid_names: tuple[str, ...]) -> str:
    name = _normalize_model_name(text)
    if name not in valid_names:
        reject_model_synonym(text)
        raise ValueError(f"{text!r} is not a model. Choose from {', '.join(valid_names)}")
    return name
