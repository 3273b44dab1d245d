"""Searches and sorts students by name, ignoring case and accents."""

import re
import unicodedata
import zlib

import numpy as np

TERMINATOR = "\0"
_ACCENTS = re.compile("[\u0300-\u036f]")


def normalize_search_text(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def build_search_index(students: list[str], names: list[str] | None) -> dict[str, np.ndarray]:
    """The normalized UTF-8 text, each student's end offset in it, the sort order and the ID hashes."""
    lines = students if names is None else map("\t".join, zip(names, students, strict=True))
    text = normalize_search_text(
        TERMINATOR.join([line.replace(TERMINATOR, "") for line in lines]) + TERMINATOR
    )
    text_bytes = np.frombuffer(text.encode(), np.uint8)
    sort_keys = [_build_sort_key(line.partition("\t")[0]) for line in text.split(TERMINATOR)[:-1]]
    return {
        "letters": text_bytes,
        "ends": np.flatnonzero(text_bytes == 0).astype(np.int32),
        "alphabet": np.array(sorted(range(len(sort_keys)), key=sort_keys.__getitem__), np.int32),
        "ids": np.array([hash_student_id(student) for student in students], np.uint32),
    }


def hash_student_id(student: str) -> int:
    return zlib.crc32(student.encode())


def match_query(text_bytes: np.ndarray, end_offsets: np.ndarray, query: str) -> np.ndarray:
    """bool [student]: each word of the query is a substring of the name or ID."""
    is_match = np.ones(len(end_offsets), bool)
    for word in normalize_search_text(query.replace(TERMINATOR, "")).encode().split():
        start_count = max(len(text_bytes) - len(word) + 1, 0)
        is_word_start = np.ones(start_count, bool)
        for offset, byte in enumerate(word):
            is_word_start &= text_bytes[offset : offset + start_count] == byte
        has_word = np.zeros(len(end_offsets), bool)
        has_word[end_offsets.searchsorted(np.flatnonzero(is_word_start).astype(np.int32))] = True
        is_match &= has_word
    return is_match


def _build_sort_key(name: str) -> str:
    """Zero-pads a trailing number, so that "student 2" sorts before "student 10"."""
    stem = name.rstrip("0123456789")
    return name if stem == name else stem + name[len(stem) :].zfill(12)
