"""The options and limits of Q-matrix estimation, defined once for the library, the CLI and the API."""

import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

from skillsight.validation import validate_options

MAX_SKILLS = 12
MAX_ITEMS = 300
# A larger sample is subsampled to this many rows.
MAX_ROWS = 20_000
MAX_SECONDS = 3600
# A skill with fewer items is not identified.
MIN_ITEMS_PER_SKILL = 2
MAX_DEFAULT_SKILLS = 7
DEFAULT_CONFIDENCE = 0.9
DEFAULT_STARTS = 8
DEFAULT_ITERATIONS = 400
CHAIN_COUNT = 3
PILOT_SWEEPS = 60
_RANGE_PATTERN = re.compile(r"\s*(\d{1,2})\s*(?:-|–|to)\s*(\d{1,2})\s*")


class EstimateQOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    skills: tuple[Annotated[int, Field(ge=1, le=MAX_SKILLS)], ...] | None = Field(
        default=None,
        min_length=1,
        description='The number of skills, or those to choose from, such as "2-7"; left out, the draft\'s '
        f"number, or 1 to {MAX_DEFAULT_SKILLS}.",
    )
    model: Literal["auto", "dina", "dino", "acdm"] = Field(
        default="auto", description="The model of every item; auto learns each item's own."
    )
    confidence: float | None = Field(
        default=None,
        gt=0.5,
        le=1,
        description="The prior probability that each stated entry of the draft is right; left out, 1 if the "
        f"draft has unsure entries and {DEFAULT_CONFIDENCE} if it has none.",
    )
    starts: int = Field(
        default=DEFAULT_STARTS, ge=2, le=1000, description="Starts; as many perturbations follow them."
    )
    iterations: int = Field(
        default=DEFAULT_ITERATIONS,
        ge=20,
        le=10_000,
        description="Iterations of each of the three final chains.",
    )
    seed: int = Field(default=1, ge=0, lt=2**32, description="The same seed gives the same result.")

    @classmethod
    def from_values(cls, **options: Any) -> Self:
        """Validates `options`. Raises an InputError that names the first invalid option."""
        return validate_options(cls, options)

    @field_validator("skills", mode="before")
    @classmethod
    def _parse_skills(cls, skills: Any) -> Any:
        if isinstance(skills, str):
            bounds = _RANGE_PATTERN.fullmatch(skills)
            skills = range(int(bounds[1]), int(bounds[2]) + 1) if bounds else skills.split(",")
        if isinstance(skills, range):
            # The slice bounds the work, and still includes an invalid count if the range has one.
            return tuple(skills[: MAX_SKILLS + 1])
        return (skills,) if isinstance(skills, int | np.integer) else skills
