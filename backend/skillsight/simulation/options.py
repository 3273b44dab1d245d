"""The parameters of a simulation from a Q-matrix."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BaseModel, ConfigDict, Field, field_validator

from skillsight.model.attributes import Hierarchy
from skillsight.validation import validate_options

# A scalar to broadcast, a list by index, or a mapping by name.
type PerName[Value] = Value | list[Value] | dict[str, Value]
type Numbers = float | Sequence[float] | Mapping[str, float]
Probability = Annotated[float, Field(ge=0, le=1)]
StandardDeviation = Annotated[float, Field(ge=0, le=10)]


class SimulationOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str | list[str] | dict[str, str] | None = Field(
        default=None,
        description="The item model, or one for each item, as in fit; left out, dina, or flexible with "
        "partial mastery.",
    )
    partial_mastery: bool = Field(default=False, description="Whether skills come in degrees.")
    structure: Literal["saturated", "independent", "higher-order", "transition"] | None = Field(
        default=None,
        description="Left out, saturated with shares, or else higher-order, or transition over occasions.",
    )
    hierarchy: Hierarchy | None = Field(default=None, description='Prerequisites, such as "add>multiply".')
    strategies: Literal["shared", "separate", "kept"] = Field(default="shared", description="As in fit.")
    occasions: Annotated[int, Field(ge=2, le=100)] | list[str] | None = Field(
        default=None, description="The number of occasions, or their names. Each has every item."
    )
    guess: PerName[Probability] = Field(
        default=0.2, description="P(right) with none of an item's skills: one value, or one for each item."
    )
    slip: PerName[Probability] = Field(default=0.1, description="P(wrong) with all of them, likewise.")
    item_parameters: dict[str, dict[str, float]] = Field(
        default={},
        description="By item, parameters under the names of a result, which replace those that guess and "
        'slip imply: {"E1": {"intercept": -1, "main[add]": 2}}.',
    )
    mastery: PerName[Annotated[float, Field(gt=0, lt=1)]] = Field(
        default=0.5,
        description="P(mastery) given the prerequisites, on the first occasion: one value, or one for each "
        "skill.",
    )
    correlation: float = Field(
        default=0.5, ge=0, le=0.95, description="The approximate tetrachoric correlation of two skills."
    )
    difficulty: PerName[float] | None = Field(
        default=None, description="In place of mastery: logit P(mastery) = slope·θ − difficulty, by skill."
    )
    slope: PerName[float] | None = Field(default=None, description="In place of correlation, by skill.")
    shares: dict[str, Probability] | None = Field(
        default=None,
        description='The saturated structure\'s proportions by profile, such as {"00": 0.4, "11": 0.6}, or '
        'over occasions by sequence, such as "00 to 10". An omitted one is 0.',
    )
    profiles: Any = Field(
        default=None, description="The true levels [row, skill] of the students, in place of a structure."
    )
    gain: PerName[Probability] = Field(
        default=0.3,
        description="P(a skill is gained) between two occasions: one value, or one for each skill.",
    )
    loss: PerName[Probability] = Field(default=0.05, description="P(a skill is lost), likewise.")
    occasion_means: list[float] | None = Field(
        default=None,
        description="Higher-order over occasions: each mean of θ; left out, 0, 0.5, 1, ….",
    )
    occasion_correlation: float = Field(
        default=0.8, ge=0, le=1, description="Higher-order over occasions: that of consecutive values of θ."
    )
    temperature: float = Field(
        default=0.7, gt=0, le=10, description="Partial mastery on one occasion: τ; near 0, skills are binary."
    )
    degree_sd: tuple[StandardDeviation, StandardDeviation] = Field(
        default=(0.5, 0.5),
        description="Partial mastery over occasions: the effects on a logit of θ and of a skill's degree.",
    )
    testlet_sd: PerName[StandardDeviation] = Field(
        default=0.7, description="Of each testlet's effect on a logit, where the Q-matrix has testlets."
    )
    anchor_sd: StandardDeviation = Field(
        default=0,
        description="Of a student's lasting effect on a repeated item, with higher-order occasions or "
        "partial mastery.",
    )

    @field_validator(
        "guess",
        "slip",
        "mastery",
        "difficulty",
        "slope",
        "gain",
        "loss",
        "testlet_sd",
        "shares",
        "occasion_means",
        mode="before",
    )
    @classmethod
    def _convert_arrays(cls, value: Any) -> Any:
        """Converts a pandas Series with a string index to a dict, and any other array to a list."""
        if hasattr(value, "iloc") and all(isinstance(label, str) for label in value.index):
            return value.to_dict()
        return value.tolist() if hasattr(value, "tolist") else value

    @property
    def occasion_names(self) -> tuple[str, ...]:
        if isinstance(self.occasions, int):
            return tuple(str(number) for number in range(1, self.occasions + 1))
        return tuple(self.occasions or ())

    @classmethod
    def from_values(cls, **options: Any) -> Self:
        """Validates `options`. Raises an InputError that names the first invalid option."""
        return validate_options(cls, options)


class SimulationKeywords(TypedDict, total=False):
    """The static types of the fields of `SimulationOptions`."""

    model: str | list[str] | dict[str, str] | None
    partial_mastery: bool
    structure: Literal["saturated", "independent", "higher-order", "transition"] | None
    hierarchy: Hierarchy | None
    strategies: Literal["shared", "separate", "kept"]
    occasions: int | list[str] | None
    guess: Numbers
    slip: Numbers
    item_parameters: dict[str, dict[str, float]]
    mastery: Numbers
    correlation: float
    difficulty: Numbers | None
    slope: Numbers | None
    shares: dict[str, float] | None
    profiles: Any
    gain: Numbers
    loss: Numbers
    occasion_means: Sequence[float] | None
    occasion_correlation: float
    temperature: float
    degree_sd: tuple[float, float]
    testlet_sd: Numbers
    anchor_sd: float
