"""Matching the names in one file to those in another."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from skillsight.errors import InputError
from skillsight.reading.cells import normalize_text, quote_text

Labels = Mapping[str, str | None]
_ASCII_PUNCTUATION = str.maketrans("‘’“”–−", "''\"\"--")


def match_names(names: Iterable[str], candidates: Labels) -> dict[str, str]:
    """Maps each of `names` to one of `candidates`: by name, question text or question number.

    Each looser normalizer applies only to unmatched names, and only where the match is unique.
    """
    unmatched_names = list(names)
    available_labels = dict(candidates)
    matches: dict[str, str] = {}
    normalizers: list[tuple[Callable[[str], object], bool]] = [
        (str, False),
        (normalize_text, False),
        (normalize_text, True),
        (_tokenize_name, False),
    ]
    if ("0",) in {*map(_tokenize_name, candidates)} - {*map(_tokenize_name, unmatched_names)}:
        normalizers.pop()  # only one file is 0-based, so equal numbers denote different questions
    for normalize, uses_label in normalizers:
        keys = {
            name: normalize((label or "") if uses_label else name) for name, label in available_labels.items()
        }
        candidate_counts = Counter(keys.values())
        name_counts = Counter(map(normalize, unmatched_names))
        name_by_key = {
            key: name for name, key in keys.items() if key and candidate_counts[key] == name_counts[key] == 1
        }
        matches |= {
            name: name_by_key[normalize(name)] for name in unmatched_names if normalize(name) in name_by_key
        }
        unmatched_names = [name for name in unmatched_names if name not in matches]
        matched_names = set(matches.values())
        available_labels = {
            name: label for name, label in available_labels.items() if name not in matched_names
        }
    return matches


def match_unique_texts(source: Labels, target: Labels) -> dict[str, str]:
    """Maps `source` names to `target` names by the texts that occur exactly once in each."""

    def index_by_text(labels: Labels) -> dict[str, str]:
        texts = {name: normalize_question_text(text) for name, text in labels.items() if text}
        counts = Counter(texts.values())
        return {text: name for name, text in texts.items() if counts[text] == 1}

    target_by_text = index_by_text(target)
    return {
        name: target_by_text[text] for text, name in index_by_text(source).items() if text in target_by_text
    }


def match_by_text(earlier_labels: Labels, later_labels: Labels) -> dict[str, str]:
    """Each earlier question's later name. Questions with a repeated text, or none, match by name."""
    names = match_unique_texts(earlier_labels, later_labels)
    used_names = set(names.values())
    unused_labels = {name: text for name, text in later_labels.items() if name not in used_names}
    for item, name in match_names(
        [item for item in earlier_labels if item not in names], unused_labels
    ).items():
        if (
            len(
                {normalize_question_text(text) for text in (earlier_labels[item], later_labels[name]) if text}
            )
            < 2
        ):
            names[item] = name
    return names


def _tokenize_name(name: str) -> tuple[str, ...]:
    """Returns the same tokens for "Q1", "q.01", "Question 1" and "1"."""
    tokens = [word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", normalize_text(name))]
    has_prefix = (
        len(tokens) > 1 and tokens[0] in ("q", "question", "i", "item", "v", "x") and tokens[1].isdigit()
    )
    return tuple(tokens[has_prefix:])


def normalize_question_text(text: str) -> str:
    """Ignores final punctuation, typographic variants and spaces around symbols, which retyping changes."""
    text = normalize_text(text).translate(_ASCII_PUNCTUATION).rstrip(" .?:") or text
    return re.sub(r" ?([^\w ]) ?", r"\1", text)


def parse_pairs(text: str, option: str, example: str) -> dict[str, str]:
    """Parses "Q1=C; Q2=A" into a mapping. A value may contain commas."""
    parts = [part.partition("=") for part in re.split(r"[;,\n](?=[^=;,\n]+=)", text.strip(" ;,\n"))]
    for name, separator, _ in parts:
        if not separator:
            raise InputError(
                f'Option {option}: {quote_text(name)} is not understood. Write it like "{example}".'
            )
    if duplicates := [
        name for name, count in Counter(name.strip() for name, _, _ in parts).items() if count > 1
    ]:
        raise InputError(f"Option {option}: {quote_text(duplicates[0])} is there twice. Give it once.")
    return {name.strip(): value.strip() for name, _, value in parts}
