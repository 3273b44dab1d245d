"""Request parameters for uploaded files and quiz numbers."""

from typing import Annotated

from fastapi import Depends, Form, Query, UploadFile
from fastapi import File as FileField

from skillsight.errors import InputError
from skillsight.reading import File
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Quiz

QuizNumber = Annotated[int, Query(ge=1, description="Which of the assessment's quizzes, from 1.")]


def get_quiz(assessment: Assessment, quiz_number: int) -> Quiz:
    if quiz_number > len(assessment.quizzes):
        raise NotFound(f"This assessment has no quiz {quiz_number}.")
    return assessment.quizzes[quiz_number - 1]


def read_upload(upload: UploadFile | None) -> File | None:
    """Return None for an empty file input, which browsers send as a file with no name."""
    return File(upload.filename, upload.file.read()) if upload and upload.filename else None


def _read_responses_files(
    file: Annotated[
        list[UploadFile] | None, FileField(description="Repeat it for several files of one quiz.")
    ] = None,
    pasted: Annotated[str, Form(description="A table as text, in place of a file.")] = "",
) -> list[File]:
    uploaded_files = [uploaded_file for upload in file or () if (uploaded_file := read_upload(upload))]
    if uploaded_files and pasted.strip():
        raise InputError("There is both a file and a pasted table. Keep one of them.")
    if not uploaded_files and not pasted.strip():
        raise InputError("Choose a file of responses, or paste a table.")
    return uploaded_files or [File("Pasted table", pasted)]


ResponsesFiles = Annotated[list[File], Depends(_read_responses_files)]
