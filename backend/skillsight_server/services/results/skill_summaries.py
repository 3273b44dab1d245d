"""Adapts stored results to the library's skill summaries."""

from pydantic import BaseModel, Field

from skillsight.results.rate_intervals import MasteryRate
from skillsight.teaching.skill_summaries import SkillSummary, TeachingAdvice, summarize_skill
from skillsight_server.services.results import quantization
from skillsight_server.services.results.view import ResultView


class SkillStanding(BaseModel):
    skill: str
    advice: TeachingAdvice
    share: float | None = Field(
        description="Of the students assessed, the share expected to have mastered it."
    )
    low: float | None = Field(description="With `high`, an approximate 95% range for that share.")
    high: float | None
    mastered: int
    not_yet: int
    unsure: int
    not_assessed: int
    accuracy: float | None = Field(description="The expected share of right calls, of mastered and not yet.")


def compute_skill_summaries(view: ResultView, occasion_index: int | None) -> list[SkillSummary]:
    """[skill]"""
    codes = view.read_quantized_probabilities(occasion_index)
    rates = view.reader.read_mastery_rates(occasion_index)[view.subset_index]
    return [
        summarize_skill(
            skill=name,
            probabilities=quantization.dequantize_probabilities(codes[skill_index]),
            status=quantization.classify_mastery(codes[skill_index], view.thresholds),
            rate=MasteryRate.from_array(rates[skill_index]),
        )
        for skill_index, name in enumerate(view.reader.q.skills)
    ]


def summarize_skills(view: ResultView, occasion_index: int) -> list[SkillStanding]:
    return [SkillStanding(**summary.to_dict()) for summary in compute_skill_summaries(view, occasion_index)]
