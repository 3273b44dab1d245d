"""Stores a quiz's Upload together with the summary of its files, so that pages need not load it."""

import datetime

from pydantic import BaseModel, Field

from skillsight.reading import Upload
from skillsight.reading.file_alignment import compute_file_digest, list_files
from skillsight.serialization.upload import serialize_upload
from skillsight_server.models import Quiz


class QuizFile(BaseModel):
    id: int = Field(description="Unique within the quiz. Notices call it file 1, file 2 and so on.")
    name: str
    date: datetime.date | None = None
    rows: int


def store_upload(quiz: Quiz, upload: Upload) -> None:
    parsed_files = list_files(upload, quiz.choices.get("tab"))
    records = [
        QuizFile(
            id=parsed_file.number + 1,
            name=parsed_file.source,
            date=parsed_file.date,
            rows=len(parsed_file.line_numbers),
        ).model_dump(mode="json")
        | {"digest": compute_file_digest(parsed_file)}
        for parsed_file in parsed_files
    ]
    quiz.upload = serialize_upload(upload)
    quiz.files = {"files": records}


def get_files(quiz: Quiz) -> list[QuizFile]:
    """A quiz stored by version 0.1.0 has one file and no summary."""
    if quiz.files is None:
        return [QuizFile(id=1, name="The uploaded file", rows=quiz.students)]
    return [QuizFile.model_validate(record) for record in quiz.files["files"]]


def get_file_digests(quiz: Quiz) -> set[str]:
    return {record["digest"] for record in quiz.files["files"]} if quiz.files else set()


def find_export_date(quiz: Quiz) -> str | None:
    """Return the ISO date of the dated file with the most rows, which excludes a make-up test's date."""
    dated_files = [file for file in get_files(quiz) if file.date]
    return str(max(dated_files, key=lambda file: file.rows).date) if dated_files else None
