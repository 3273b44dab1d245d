"""Matches the rows of a file to roster entries, where the match is unambiguous."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from skillsight.reading.cells import normalize_text
from skillsight.reading.person_names import compare_names, split_name
from skillsight_server.services.identity.roster import RosterEntry

# A shorter id may be a seat or list number, which different classes reuse.
_MIN_DISTINCTIVE_ID_LENGTH = 4


class Identity(NamedTuple):
    """The identifying fields of one row. `identifiers` has (header, id) pairs, with the primary id first."""

    label: str
    name: str = ""
    email: str = ""
    identifiers: tuple[tuple[str, str], ...] = ()
    class_name: str = ""
    teacher: str = ""


class Evidence(IntEnum):
    NAME = 1
    NAME_AND_CLASS = 2
    EMAIL = 3
    ALIAS = 4
    ID = 5
    PIN = 6


class Match(NamedTuple):
    evidence: Evidence
    entry_index: int


def normalize_id(identifier: str) -> str:
    """Ignore letter case, and the leading zeros that a spreadsheet drops from a number."""
    return (identifier.lstrip("0") or "0") if identifier.isdigit() else identifier.casefold()


class RosterMatcher:
    def __init__(self, entries: Sequence[RosterEntry]) -> None:
        self.entries = entries
        self._entry_indices_by_alias = _build_lookup(entry.aliases for entry in entries)
        self._entry_indices_by_id = _build_lookup(
            map(normalize_id, entry.identifiers.values()) for entry in entries
        )
        self._entry_indices_by_email = _build_lookup([entry.email] for entry in entries)
        self._entry_indices_by_name = _build_lookup([normalize_text(entry.name)] for entry in entries)
        self._matches: dict[Identity, Match | None] = {}

    def match_rows(
        self, identities: Sequence[Identity], pinned_entry_indices: Mapping[str, int] = {}
    ) -> dict[int, Match]:
        """Return the matches by index into `identities`. `pinned_entry_indices` has entry indices by label.

        Each entry matches the row with the highest `Evidence`, or no row on a tie.
        """
        candidates_by_entry: dict[int, list[tuple[Match, int]]] = defaultdict(list)
        for row_index, identity in enumerate(identities):
            match = (
                Match(Evidence.PIN, pinned_entry_indices[identity.label])
                if identity.label in pinned_entry_indices
                else self.find_match(identity)
            )
            if match:
                candidates_by_entry[match.entry_index].append((match, row_index))
        matches = {}
        for entry_candidates in candidates_by_entry.values():
            (match, row_index), *weaker_candidates = sorted(entry_candidates, reverse=True)
            if not weaker_candidates or weaker_candidates[0][0] < match:
                matches[row_index] = match
        return matches

    def find_match(self, identity: Identity) -> Match | None:
        if identity not in self._matches:
            self._matches[identity] = self._compute_match(identity)
        return self._matches[identity]

    def find_owners(self, label: str) -> set[int]:
        """Return the indices of the entries that have `label` as an alias, id, email or name."""
        return {
            *self._entry_indices_by_alias.get(label, ()),
            *self._entry_indices_by_id.get(normalize_id(label), ()),
            *self._entry_indices_by_email.get(label.lower(), ()),
            *self._entry_indices_by_name.get(normalize_text(label), ()),
        }

    def _compute_match(self, identity: Identity) -> Match | None:
        aliased_indices = self._entry_indices_by_alias.get(identity.label, [])
        if len(aliased_indices) == 1 and self.find_owners(identity.label) == set(aliased_indices):
            entry = self.entries[aliased_indices[0]]
            # An entry's id, email or name may be shared with another student, so it is matched below.
            if identity.label not in (entry.name, entry.email, *entry.identifiers.values()):
                return Match(Evidence.ALIAS, aliased_indices[0])
        for identifier in (identity.label, *(value for _, value in identity.identifiers)):
            entry_indices = [
                index
                for index in self._entry_indices_by_id.get(normalize_id(identifier), ())
                if self._is_id_plausible(identity, identifier, self.entries[index])
            ]
            if (
                entry_indices := self._filter_by_class(entry_indices, identity)
                if entry_indices[1:]
                else entry_indices
            ):
                return None if entry_indices[1:] else Match(Evidence.ID, entry_indices[0])
        entry_indices = [
            index
            for index in self._entry_indices_by_email.get(identity.email, ())
            if not _have_conflicting_names(identity, self.entries[index])
        ]
        return (
            Match(Evidence.EMAIL, entry_indices[0]) if len(entry_indices) == 1 else self._match_name(identity)
        )

    def _is_id_plausible(self, identity: Identity, identifier: str, entry: RosterEntry) -> bool:
        if identifier in entry.aliases and len(identifier) >= _MIN_DISTINCTIVE_ID_LENGTH:
            return True
        if identifier == identity.name or not _have_conflicting_names(identity, entry):
            return True
        shared_words = set(split_name(identity.name)) & set(split_name(entry.name))
        return bool(shared_words) and len(identifier) >= _MIN_DISTINCTIVE_ID_LENGTH

    def _match_name(self, identity: Identity) -> Match | None:
        """Match by name, unless `identity` and the entry both have ids or both have emails."""
        entry_indices = [
            index
            for index in self._entry_indices_by_name.get(normalize_text(identity.name), ())
            if not (identity.identifiers and self.entries[index].identifiers)
            and not (identity.email and self.entries[index].email)
        ]
        if len(same_class_indices := self._filter_by_class(entry_indices, identity)) == 1:
            return Match(Evidence.NAME_AND_CLASS, same_class_indices[0])
        if len(entry_indices) == 1 and not self.entries[entry_indices[0]].has_namesake:
            return Match(Evidence.NAME, entry_indices[0])
        return None

    def _filter_by_class(self, entry_indices: list[int], identity: Identity) -> list[int]:
        class_name = normalize_text(identity.class_name)
        return [
            index
            for index in entry_indices
            if class_name and normalize_text(self.entries[index].class_name) == class_name
        ]


def _have_conflicting_names(identity: Identity, entry: RosterEntry) -> bool:
    return bool(identity.name and entry.name) and all(
        compare_names(identity.name, name) is None for name in (entry.name, *entry.former_names)
    )


def _build_lookup(keys_by_entry: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    lookup = defaultdict(list)
    for index, keys in enumerate(keys_by_entry):
        for key in set(keys) - {""}:
            lookup[key].append(index)
    return dict(lookup)
