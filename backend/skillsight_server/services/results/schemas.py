"""The API's schemas for students and questions.

Their names are also those of preview schemas, so openapi.json qualifies them by `__module__`. It is fixed
here so that the published names do not depend on the source layout.
"""

from pydantic import BaseModel, Field

from skillsight.teaching.distractors import Distractor


class Student(BaseModel):
    __module__ = "skillsight_server.services.results.roll"

    student: str
    name: str
    class_name: str


class Question(BaseModel):
    """A question, or one step of it. `problem` and `advice` are null where it worked."""

    __module__ = "skillsight_server.services.results.questions"

    item: str
    text: str | None
    skills: list[str]
    answered: int
    right_share: float | None
    guess: float | None
    slip: float | None
    problem: str | None
    advice: str | None
    distractor: Distractor | None = Field(
        description="The wrong option that students without the skills chose most. It follows `class`."
    )
