"""The settings of the analyses, defined once for the library, the command, the forms and the API."""

from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, SchemaValidator, core_schema

from skillsight.model import ITEM_MODELS
from skillsight.model.attributes import Hierarchy
from skillsight.options import parse_json_text, reject_model_synonym


def _validate_item_model_name(name: Any) -> str:
    reject_model_synonym(str(name))
    return SchemaValidator(core_schema.literal_schema(list(ITEM_MODELS))).validate_python(name)


def _build_item_model_json_schema(schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
    return handler(core_schema.literal_schema(list(ITEM_MODELS)))


# A Literal of the keys that ITEM_MODELS has at the time of validation, so run-time entries are accepted.
ItemModelName = Annotated[
    str,
    BeforeValidator(_validate_item_model_name),
    GetPydanticSchema(get_pydantic_json_schema=_build_item_model_json_schema),
]
ClassSize = Annotated[int, Field(ge=2, le=100_000)]
ReplicationCount = Annotated[int, Field(ge=2, le=5_000, description="How many datasets to draw.")]


class AnalysisSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @field_validator("*", mode="before")
    @classmethod
    def _parse_text(cls, value: Any, field: ValidationInfo) -> Any:
        """Parses the text of a form field or a flag: JSON, or a comma-separated list."""
        is_list_field = get_origin(cls.model_fields[str(field.field_name)].annotation) is list
        value = parse_json_text(value)
        if is_list_field and isinstance(value, str):
            return [element.strip() for element in value.split(",")]
        return value


class SeededSettings(AnalysisSettings):
    seed: int = Field(default=1, ge=0, lt=2**32, description="The same seed gives the same finding.")


class ReplicationSettings(SeededSettings):
    replications: ReplicationCount = 200


class RecoverySettings(SeededSettings):
    replications: ReplicationCount = 30


class HoldoutSettings(SeededSettings):
    folds: int = Field(
        default=5, ge=2, le=20, description="How many parts to hide in turn; each takes one refit."
    )


class ThresholdSettings(SeededSettings):
    not_yet: float = Field(default=0.2, ge=0, le=1, description='The call is "not yet" up to this chance.')
    mastered: float = Field(default=0.8, ge=0, le=1, description='The call is "mastered" from this chance.')


class PersonFitSettings(AnalysisSettings):
    show: int = Field(default=50, ge=1, description="How many students to list, the most unusual first.")


class PvafSettings(AnalysisSettings):
    cutoff: float = Field(
        default=0.95, gt=0, lt=1, description="The share of an item's variance that its skills must explain."
    )


class DifSettings(AnalysisSettings):
    group: str | None = Field(
        default=None, description="The roster column whose groups are compared; left out, the fit's own."
    )


class ComparisonSettings(AnalysisSettings):
    engine: Literal["same", "em", "mcmc"] = Field(
        default="same", description="How to estimate the candidates; em is the quickest."
    )
    candidates: list[dict[str, Any]] | None = Field(
        default=None,
        max_length=50,
        description='Changes to the options of the fit, such as [{"model": "dina"}, {"structure": '
        '"independent"}]; left out, every rule and every structure.',
    )


class PopulationSettings(SeededSettings):
    guess: float = Field(default=0.2, gt=0, lt=1, description="Success with none of a question's skills.")
    slip: float = Field(default=0.1, gt=0, lt=1, description="Failure with all of a question's skills.")
    mastery: float = Field(default=0.5, ge=0.02, le=0.98, description="The share who have mastered a skill.")
    correlation: float = Field(default=0.5, ge=0, le=0.95, description="How far the skills go together.")
    hierarchy: Hierarchy | None = Field(default=None, description='Prerequisites, such as "add>multiply".')

    @model_validator(mode="after")
    def _validate_discrimination(self) -> Self:
        if self.guess >= 1 - self.slip:
            raise ValueError("guess and slip must add up to less than 1, or the skills would not help")
        return self


class PlanSettings(ThresholdSettings, PopulationSettings):
    students: ClassSize = Field(default=30, description="The size of the class.")
    rule: ItemModelName = Field(
        default="dina", description="How skills produce answers in the simulated classes."
    )
    replications: ReplicationCount = 20


class StudySettings(PopulationSettings):
    students: list[ClassSize] = Field(default=[100, 500], min_length=1, max_length=8, description="Sizes.")
    true_rules: list[ItemModelName] = Field(
        default=["dina"], min_length=1, description="Rules that make the data."
    )
    fitted_rules: list[ItemModelName | Literal["auto"]] = Field(
        default=["dina", "gdina"], min_length=1, description="Rules fitted to each dataset."
    )
    replications: ReplicationCount = 50


class StrategyStudySettings(SeededSettings):
    replications: ReplicationCount = 100
