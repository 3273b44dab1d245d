"""Finds pairs of students who are probably one person. Each pair requires user confirmation."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple, get_args

from skillsight.reading.person_names import NameRelation, compare_names, split_name

type PairReason = NameRelation | Literal["same id"]

_REASON_ORDER = (*get_args(NameRelation.__value__), "same id")
_EQUIVALENT_NAME_REASONS = ("same name", "accents", "word order")
# These limits bound the comparison count, which is quadratic in the number of students who share a word.
_MAX_BUCKET_SIZE = 300
_MAX_COMPARISON_COUNT = 50_000


class Candidate(NamedTuple):
    """`sources` is a bit mask of the quizzes and the roster import that have a row for the student."""

    student_id: int
    names: Collection[str]
    ids: Collection[str]
    sources: int
    is_imported: bool


class Proposal(NamedTuple):
    """`is_clear`: the names are equivalent, neither equals a third, and at most one student is imported."""

    first_id: int
    second_id: int
    reason: PairReason
    is_clear: bool = False


def propose_pairs(
    candidates: Sequence[Candidate], rejected_pairs: Collection[tuple[int, int]]
) -> list[Proposal]:
    """Return the proposals in descending confidence. Two students of one source are never proposed."""
    proposals = []
    compared_pairs = set(rejected_pairs)
    for first_candidate, second_candidate in _list_comparable_pairs(candidates):
        pair = (
            min(first_candidate.student_id, second_candidate.student_id),
            max(first_candidate.student_id, second_candidate.student_id),
        )
        if pair not in compared_pairs:
            compared_pairs.add(pair)
            if reason := _find_reason(first_candidate, second_candidate):
                proposals.append(Proposal(*pair, reason))
            if len(compared_pairs) > _MAX_COMPARISON_COUNT + len(rejected_pairs):
                break
    match_counts = Counter(
        student_id
        for proposal in proposals
        if proposal.reason in _EQUIVALENT_NAME_REASONS
        for student_id in proposal[:2]
    )
    imported_ids = {candidate.student_id for candidate in candidates if candidate.is_imported}
    proposals = [
        proposal._replace(
            is_clear=proposal.reason in _EQUIVALENT_NAME_REASONS
            and match_counts[proposal.first_id] == match_counts[proposal.second_id] == 1
            and not imported_ids.issuperset(proposal[:2])
        )
        for proposal in proposals
    ]
    return sorted(proposals, key=lambda proposal: (_REASON_ORDER.index(proposal.reason), *proposal[:2]))


def _list_comparable_pairs(candidates: Sequence[Candidate]) -> Iterator[tuple[Candidate, Candidate]]:
    """Yield the pairs that share an id, a word or all letters except "e". Small buckets come first."""
    if len({candidate.sources for candidate in candidates}) < 2:
        return
    buckets = defaultdict(list)
    for candidate in candidates:
        bucket_keys = set(candidate.ids)
        for words in map(split_name, candidate.names):
            bucket_keys |= {
                *words,
                "".join(sorted("".join(words))).replace("e", ""),
            }  # ü may be written as ue.
        for key in sorted(bucket_keys):
            buckets[key].append(candidate)
    for bucket in sorted(buckets.values(), key=len):
        if len(bucket) <= _MAX_BUCKET_SIZE:
            yield from (pair for pair in combinations(bucket, 2) if not pair[0].sources & pair[1].sources)


def _find_reason(first_candidate: Candidate, second_candidate: Candidate) -> PairReason | None:
    relations = {
        compare_names(name, other_name)
        for name in first_candidate.names
        for other_name in second_candidate.names
    }
    if relation := next((relation for relation in _REASON_ORDER if relation in relations), None):
        return relation
    return None if set(first_candidate.ids).isdisjoint(second_candidate.ids) else "same id"
