"""Compares two spellings of a person's name."""

import re
from difflib import SequenceMatcher
from functools import cache, lru_cache
from itertools import permutations
from typing import Literal

from anyascii import anyascii
from nicknames import NickNamer

from skillsight.reading.cells import normalize_text

# In descending order of confidence.
type NameRelation = Literal["same name", "accents", "word order", "short form", "spelling"]

_MAX_WORD_COUNT = 5
_MIN_PREFIX_LENGTH = 3
_MIN_SPELLING_SIMILARITY = 0.8
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


@lru_cache(2**16)
def split_name(name: str) -> tuple[str, ...]:
    """Return the words of `name` in lowercase ASCII, without punctuation."""
    return tuple(re.findall(r"[a-z0-9]+", anyascii(name).lower().replace("'", "")))


def compare_names(left_name: str, right_name: str) -> NameRelation | None:
    """Return how the names differ, or None if they are unlikely to be the same person's."""
    left_words, right_words = split_name(left_name), split_name(right_name)
    if not left_words or not right_words:
        return None
    if normalize_text(left_name) == normalize_text(right_name):
        return "same name"
    left_forms, right_forms = (
        (split_name(name), split_name(name.lower().translate(_DIGRAPHS))) for name in (left_name, right_name)
    )
    if {"".join(words) for words in left_forms} & {"".join(words) for words in right_forms}:
        return "accents"
    if {tuple(sorted(words)) for words in left_forms} & {tuple(sorted(words)) for words in right_forms}:
        return "word order"
    return _compare_remaining_words(left_words, right_words)


def _compare_remaining_words(
    left_words: tuple[str, ...], right_words: tuple[str, ...]
) -> NameRelation | None:
    """Compare the words that the names do not share. At least one word must be shared."""
    shared_words = set(left_words) & set(right_words)
    fewer_words, more_words = sorted(
        ([word for word in words if word not in shared_words] for words in (left_words, right_words)),
        key=len,
    )
    has_number = any(not word.isalpha() for word in fewer_words + more_words)
    if not shared_words or has_number or len(more_words) > _MAX_WORD_COUNT:
        return None
    if any(
        all(map(_is_short_form, fewer_words, words, strict=True))
        for words in permutations(more_words, len(fewer_words))
    ):
        return "short form"
    if not len(fewer_words) == len(more_words) == 1:
        return None
    first_word, second_word = sorted(fewer_words + more_words)
    similarity = SequenceMatcher(None, first_word, second_word).ratio()
    return "spelling" if similarity >= _MIN_SPELLING_SIMILARITY else None


def _is_short_form(first_word: str, second_word: str) -> bool:
    shorter_word, longer_word = sorted((first_word, second_word), key=len)
    if longer_word.startswith(shorter_word) and (
        len(shorter_word) == 1 or len(shorter_word) >= _MIN_PREFIX_LENGTH
    ):
        return True
    nicknamer = _load_nicknamer()
    return shorter_word in nicknamer.nicknames_of(longer_word) or longer_word in nicknamer.nicknames_of(
        shorter_word
    )


@cache
def _load_nicknamer() -> NickNamer:
    return NickNamer()
