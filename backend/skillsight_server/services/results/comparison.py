"""Compares the stored mastery rates of sections or teachers."""

import numpy as np
from natsort import natsorted
from pydantic import BaseModel, Field

from skillsight.results.rate_intervals import MasteryRate
from skillsight.teaching.cohorts import CohortKind, RateDifference, compare_rates
from skillsight.teaching.skill_summaries import TeachingAdvice, select_advice
from skillsight_server.services.pagination import clamp_page
from skillsight_server.services.results.view import ResultView

PAGE_SIZE = 6


class ComparisonQuery(BaseModel):
    by: CohortKind = "class"
    page: int = Field(default=1, ge=1)


class CohortRate(BaseModel):
    share: float | None = None
    low: float | None = None
    high: float | None = None
    advice: TeachingAdvice = "not assessed"
    difference: RateDifference | None = Field(default=None, description="Where its range is clear of all's.")


class Cohort(BaseModel):
    name: str
    students: int
    skills: dict[str, CohortRate]


class Comparison(BaseModel):
    by: CohortKind
    total: int
    page: int
    pages: int
    overall: Cohort
    cohorts: list[Cohort] = Field(description=f"In the order of their names, {PAGE_SIZE} to a page.")


def compare_cohorts(view: ResultView, query: ComparisonQuery) -> Comparison:
    reader = view.reader
    rates = reader.read_mastery_rates(view.occasion_index)
    overall_rates = [MasteryRate.from_array(values) for values in rates[0]]

    def build_cohort(name: str, student_count: int, subset_index: int) -> Cohort:
        rates_by_skill = {}
        for skill, values, overall_rate in zip(
            reader.q.skills, rates[subset_index], overall_rates, strict=True
        ):
            rates_by_skill[skill] = CohortRate()
            if rate := MasteryRate.from_array(values):
                rates_by_skill[skill] = CohortRate(
                    share=rate.estimate,
                    low=rate.low,
                    high=rate.high,
                    advice=select_advice(rate),
                    difference=compare_rates(rate, overall_rate),
                )
        return Cohort(name=name, students=student_count, skills=rates_by_skill)

    cohorts = []
    if partition := reader.read_partitions().get(query.by):
        first_subset_index = 1 if query.by == "class" else 1 + len(reader.class_names)
        student_counts = np.bincount(partition.cohort_index).tolist()
        cohorts = [
            (name, student_counts[index], first_subset_index + index)
            for index, name in enumerate(partition.names)
            if name
        ]
    page, page_count = clamp_page(query.page, len(cohorts), PAGE_SIZE)
    page_cohorts = natsorted(cohorts, key=lambda cohort: cohort[0])[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return Comparison(
        by=query.by,
        total=len(cohorts),
        page=page,
        pages=page_count,
        overall=build_cohort("", reader.student_count, 0),
        cohorts=[build_cohort(*cohort) for cohort in page_cohorts],
    )
