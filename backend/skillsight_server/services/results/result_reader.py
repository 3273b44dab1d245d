"""Reads the parts of a stored result (see packing.py)."""

import json
from collections.abc import Collection, Iterable
from compression import zstd
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from sqlalchemy import literal, select
from sqlalchemy.orm.exc import StaleDataError

from skillsight.data import Dataset, QMatrix
from skillsight.results.diagnosis import Diagnosis
from skillsight.results.diagnosis_format import deserialize_diagnosis
from skillsight.serialization.dataset import deserialize_dates, deserialize_q_matrix
from skillsight.serialization.versions import check_format_version
from skillsight.teaching.cohorts import CohortKind, Partition, list_cohort_subsets
from skillsight.teaching.distractors import Distractor
from skillsight.teaching.item_flags import summarize_answered_steps
from skillsight.teaching.sections import format_section_header
from skillsight.teaching.timeline import Timeline
from skillsight.teaching.tracker import SkillHistory
from skillsight_server.database import Session
from skillsight_server.models import ResultPart, StoredResult
from skillsight_server.models.chunks import ResultPartChunk
from skillsight_server.services.results import legacy_parts, quantization, search
from skillsight_server.services.results.packing import (
    BLOCK_SIZE,
    FORMAT_VERSION,
    PART_DTYPES,
    format_occasion_key,
)
from skillsight_server.services.results.schemas import Student


class StoredResultReader:
    """Loads each part on first use, and caches it. An `occasion` of None selects the current mastery."""

    def __init__(self, db: Session, stored_result: StoredResult) -> None:
        check_format_version("result", stored_result.header["version"], FORMAT_VERSION)
        self.db = db
        self.id = stored_result.id
        self.metadata = stored_result.header
        self.fit_id = stored_result.fit_id
        self.summary: dict[str, Any] = stored_result.header["summary"]
        self.occasions: list[str] = stored_result.header["occasions"]
        self.class_names: list[str] = stored_result.header["classes"]
        self.teacher_names: list[str] = stored_result.header.get("teachers", [])
        self.student_count: int = stored_result.header["students"]
        self._is_legacy = stored_result.header["version"] < 3
        self._part_cache: dict[str, bytes] = {}

    @cached_property
    def q(self) -> QMatrix:
        return deserialize_q_matrix(self.metadata["q"])

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.occasions, deserialize_dates(self.metadata.get("occasion_dates", ())))

    def read_parts(self, names: Iterable[str]) -> list[bytes]:
        requested_names = list(names)
        if missing_names := set(requested_names) - set(self._part_cache):
            self._part_cache |= self.find_parts(missing_names)
            if missing_names - set(self._part_cache):
                raise StaleDataError("The result was replaced while it was being read.")
        return [self._part_cache[name] for name in requested_names]

    def find_parts(self, names: Collection[str]) -> dict[str, bytes]:
        """The parts that exist. One statement reads all chunks, so no deletion can truncate a part."""
        first_chunks = select(ResultPart.name, literal(0).label("position"), ResultPart.first_chunk).where(
            ResultPart.result_id == self.id, ResultPart.name.in_(names)
        )
        remaining_chunks = select(
            ResultPartChunk.name, ResultPartChunk.position, ResultPartChunk.content
        ).where(ResultPartChunk.result_id == self.id, ResultPartChunk.name.in_(names))
        chunks_by_name: dict[str, list[bytes]] = {}
        for name, _, chunk in sorted(self.db.execute(first_chunks.union_all(remaining_chunks))):
            chunks_by_name.setdefault(name, []).append(chunk)
        return {name: b"".join(chunks) for name, chunks in chunks_by_name.items()}

    @property
    def class_title(self) -> str:
        return format_section_header(self.metadata["class_heading"] or "class")

    @property
    def has_several_cohorts(self) -> bool:
        return len(self.class_names) > 1 or len(self.teacher_names) > 1

    def read_array(self, name: str) -> np.ndarray:
        return np.frombuffer(self.read_parts([name])[0], PART_DTYPES[name.split()[0]])

    def read_partitions(self) -> dict[CohortKind, Partition]:
        partitions: dict[CohortKind, Partition] = {
            "class": Partition(self.class_names, self.read_array("classes"))
        }
        if self.teacher_names:
            partitions["teacher"] = Partition(self.teacher_names, self.read_array("teachers"))
        return partitions

    def read_quantized_probabilities(self, occasion: int | None) -> np.ndarray:
        """[skill, student]"""
        if self._is_legacy and occasion is None:
            current_mastery = np.array([history.current for history in self._legacy_histories])
            return quantization.quantize_probabilities(current_mastery)
        codes = self.read_array(f"codes {format_occasion_key(occasion)}")
        return codes.reshape(len(self.q.skills), self.student_count)

    def read_mastery_rates(self, occasion: int | None) -> np.ndarray:
        """[subset of `list_cohort_subsets`, skill, field of MasteryRate]; NaN if not assessed."""
        if self._is_legacy:
            return self._derive_mastery_rates(occasion)
        return self.read_array(f"rates {format_occasion_key(occasion)}").reshape(-1, len(self.q.skills), 3)

    def read_histories(self, student_indices: np.ndarray | None = None) -> list[SkillHistory]:
        """[skill] of the students at `student_indices`, by default all. Requires occasions."""
        column_indices = slice(None) if student_indices is None else student_indices
        if self._is_legacy:
            return [
                SkillHistory(
                    history.occasion_indices,
                    history.mastery[:, column_indices],
                    history.current[column_indices],
                )
                for history in self._legacy_histories
            ]
        names = [f"history {skill}" for skill in range(len(self.q.skills))]
        self.read_parts(names)
        current_mastery = quantization.restore_probabilities(
            self.read_quantized_probabilities(None)[:, column_indices]
        )
        return [
            SkillHistory(
                np.array(occasion_indices, int),
                quantization.restore_probabilities(
                    self.read_array(name).reshape(-1, self.student_count)[:, column_indices]
                ),
                current_mastery[skill],
            )
            for skill, (name, occasion_indices) in enumerate(
                zip(names, self.metadata["skill_occasions"], strict=True)
            )
        ]

    def read_distractors(self, subset_index: int) -> dict[str, Distractor]:
        """By item, for one subset of `list_cohort_subsets`."""
        name = f"distractors {subset_index}"
        return json.loads(self.find_parts([name]).get(name, "{}"))

    def read_question_records(self, occasion: int | None) -> dict[int, dict[str, Any]]:
        """The records of `flag_items` by item step index: all, or those answered on `occasion`."""
        records = self.metadata["questions"]
        if occasion is None or not self.occasions:
            return dict(enumerate(records))
        if self._is_legacy:
            data, _ = self.read_occasion_rows(np.arange(self.student_count), occasion)
            summaries = summarize_answered_steps(data)
        else:
            summaries = json.loads(self.read_parts([f"responses {occasion}"])[0])
        return {step_index: records[step_index] | summary for step_index, summary in summaries}

    def find_student_index(self, student: str) -> int | None:
        is_hash_match = self.read_array("ids") == search.hash_student_id(student)
        candidates = self.read_students(np.flatnonzero(is_hash_match))
        return next((index for index, candidate in candidates.items() if candidate.student == student), None)

    def read_students(self, student_indices: np.ndarray) -> dict[int, Student]:
        """By student index, in the order of `student_indices`."""
        if self._is_legacy:
            records, text_rows = self._read_records(student_indices, [""])
            identities = dict(zip(records["student"].tolist(), text_rows, strict=True))
        else:
            blocks = self._read_blocks(student_indices, [""])
            identities = {
                index: [column[index % BLOCK_SIZE] for column in blocks[index // BLOCK_SIZE, ""][0]]
                for index in student_indices.tolist()
            }
        return {
            index: Student(student=student, name=name or student, class_name=section)
            for index, (student, name, section) in identities.items()
        }

    def read_rows(self, student_indices: np.ndarray) -> tuple[Dataset, Diagnosis]:
        """All rows of the students at `student_indices`, in that order."""
        occasion_count = 0 if self._is_legacy else len(self.occasions)
        suffixes = [f" {occasion_index}" for occasion_index in range(occasion_count)] or [""]
        return self._build_rows(*self._read_records(student_indices, suffixes))

    def read_occasion_rows(
        self, student_indices: np.ndarray, occasion: int | None
    ) -> tuple[Dataset, Diagnosis]:
        """The students' rows on `occasion`, or their latest ones if it is None."""
        if self._is_legacy:
            data, diagnosis = self.read_rows(student_indices)
            rows = data.latest_rows if occasion is None else np.flatnonzero(data.occasion_index == occasion)
            return data.take(rows), diagnosis.take(rows)
        suffix = f" {occasion}" if self.occasions and occasion is not None else ""
        return self._build_rows(*self._read_records(student_indices, [suffix]))

    def _build_rows(self, records: np.ndarray, text_rows: list[list[str]]) -> tuple[Dataset, Diagnosis]:
        students, names, sections = ([row[column] for row in text_rows] for column in range(3))
        section_header = self.metadata["class_heading"]
        data = Dataset(
            students=students,
            scores=records["scores"],
            q=self.q,
            names=names,
            roster={section_header: sections} if section_header else {},
            occasions=tuple(self.occasions),
            occasion=records["occasion"] if self.occasions else None,
            labels=self.metadata["labels"],
            question_names=tuple(self.metadata.get("question_names", ())),
            occasion_dates=tuple(self.timeline.dates),
        )
        return data, deserialize_diagnosis({key: records[key] for key in records.dtype.names or ()})

    @cached_property
    def _legacy_histories(self) -> list[SkillHistory]:
        codes = map(self.read_quantized_probabilities, range(len(self.occasions)))
        return legacy_parts.derive_histories(np.array(list(codes)))

    def _derive_mastery_rates(self, occasion: int | None) -> np.ndarray:
        def read_unidentified_mask(occasion_index: int) -> np.ndarray:
            bits = self.read_array(f"unmeasured {occasion_index}").reshape(len(self.q.skills), -1)
            return np.unpackbits(bits, axis=1, count=self.student_count)

        if occasion is None:
            masks = np.array([read_unidentified_mask(index) for index in range(len(self.occasions))])
            last_assessed = np.array([history.last_assessed for history in self._legacy_histories])
            is_unidentified = np.take_along_axis(masks, last_assessed[None], axis=0)[0]
        else:
            is_unidentified = read_unidentified_mask(occasion)
        return legacy_parts.derive_mastery_rates(
            self.read_quantized_probabilities(occasion),
            is_unidentified,
            [self.summary["share_errors"][skill] for skill in self.q.skills],
            list_cohort_subsets(self.read_partitions(), self.student_count),
        )

    def _read_blocks(
        self, student_indices: np.ndarray, suffixes: list[str]
    ) -> dict[tuple[int, str], tuple[list[list[str]], bytes]]:
        """The text columns and the stored records, by block index and name suffix."""
        keys = list(product(set((student_indices // BLOCK_SIZE).tolist()), suffixes))
        parts = self.read_parts(f"block {block_index}{suffix}" for block_index, suffix in keys)
        split_parts = (part.partition(b"\n") for part in parts)
        return {
            key: (json.loads(json_line), content)
            for key, (json_line, _, content) in zip(keys, split_parts, strict=True)
        }

    def _read_records(
        self, student_indices: np.ndarray, suffixes: list[str]
    ) -> tuple[np.ndarray, list[list[str]]]:
        """The students' records [row], and the ID, name and section of each row."""
        dtype = np.dtype([tuple(field) for field in self.metadata["record"]])
        blocks = {}
        for key, (text_columns, content) in self._read_blocks(student_indices, suffixes).items():
            content = zstd.decompress(content) if self.metadata["version"] >= 2 else content
            blocks[key] = (text_columns, np.frombuffer(content, dtype)["student"], memoryview(content))
        record_bytes = []
        text_rows = []
        for student_index, suffix in product(student_indices.tolist(), suffixes):
            text_columns, row_students, buffer = blocks[student_index // BLOCK_SIZE, suffix]
            for row in (row_students == student_index).nonzero()[0].tolist():
                record_bytes.append(buffer[row * dtype.itemsize : (row + 1) * dtype.itemsize])
                text_rows.append([column[row] for column in text_columns])
        return np.frombuffer(b"".join(record_bytes), dtype), text_rows
