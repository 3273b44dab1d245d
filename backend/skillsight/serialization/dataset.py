"""The stored format of a Dataset and of its Q-matrix."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from skillsight.data import Dataset, QMatrix, QRow
from skillsight.data.marking import deserialize_markings, serialize_markings
from skillsight.data.wrong_answers import Option, WrongAnswers
from skillsight.serialization import archive


def serialize_dataset(dataset: Dataset) -> bytes:
    header: dict[str, Any] = {
        "students": dataset.students,
        "names": dataset.names,
        "roster": dataset.roster,
        "occasions": dataset.occasions,
        "labels": dataset.labels,
        "notices": dataset.notices,
        "markings": serialize_markings(dataset.markings),
        "question_names": dataset.question_names,
        "occasion_dates": serialize_dates(dataset.occasion_dates),
        "source_ids": dataset.source_ids,
        "q": serialize_q_matrix(dataset.q),
    }
    arrays = {"scores": dataset.scores}
    if dataset.occasion is not None:
        arrays["occasion"] = dataset.occasion
    if (incorrect_responses := dataset.wrong_answers).options:
        header["wrong_options"] = incorrect_responses.options
        arrays |= {
            "wrong_rows": incorrect_responses.rows,
            "wrong_option_indices": incorrect_responses.option_indices,
        }
    return archive.pack_archive(header, arrays)


def deserialize_dataset(content: bytes) -> Dataset:
    header, arrays = archive.unpack_archive(content)
    wrong_answers = WrongAnswers()
    if options := [Option(item, text) for item, text in header.get("wrong_options", ())]:
        wrong_answers = WrongAnswers(options, arrays["wrong_rows"], arrays["wrong_option_indices"])
    return Dataset(
        students=header["students"],
        scores=arrays["scores"],
        q=deserialize_q_matrix(header["q"]),
        names=header["names"],
        roster=header["roster"],
        occasions=tuple(header["occasions"]),
        occasion=arrays.get("occasion"),
        labels=header["labels"],
        source_ids=header.get("source_ids", {}),
        notices=tuple(header["notices"]),
        markings=deserialize_markings(header.get("markings")),
        question_names=tuple(header.get("question_names", ())),
        occasion_dates=deserialize_dates(header.get("occasion_dates", ())),
        wrong_answers=wrong_answers,
    )


def serialize_dates(dates: Iterable[date | None]) -> list[str | None]:
    return [day.isoformat() if day else None for day in dates]


def deserialize_dates(texts: Iterable[str | None]) -> tuple[date | None, ...]:
    return tuple(date.fromisoformat(text) if text else None for text in texts)


def serialize_q_matrix(q: QMatrix) -> dict[str, Any]:
    rows = [
        {
            "item": row.item,
            "needs": list(row.required_levels),
            "strategy": row.strategy,
            "step": row.step,
            "testlet": row.testlet,
        }
        for row in q.rows
    ]
    return {"skills": list(q.skills), "rows": rows}


def deserialize_q_matrix(record: dict[str, Any]) -> QMatrix:
    rows = tuple(
        QRow(
            item=row["item"],
            required_levels=tuple(row["needs"]),
            strategy=row["strategy"],
            step=row["step"],
            testlet=row["testlet"],
        )
        for row in record["rows"]
    )
    return QMatrix(skills=tuple(record["skills"]), rows=rows)
