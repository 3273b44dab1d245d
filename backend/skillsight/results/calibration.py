"""Scores new students under the parameters of an earlier fit."""

from dataclasses import replace
from itertools import compress
from typing import Any, Unpack

from skillsight.data import MISSING, Dataset
from skillsight.keywords import ReadKeywords
from skillsight.reading import ReadOptions, normalize_key_option, parse_upload, read_retest
from skillsight.reading.cells import normalize_text
from skillsight.reading.roster_join import join_roster
from skillsight.reading.source_ids import attach_source_ids
from skillsight.results.calibrated_model import CalibratedModel
from skillsight.results.scoring_result import ScoringResult
from skillsight.signatures import document_keywords


class Calibration(CalibratedModel):
    """A fit without its students."""

    @document_keywords(ReadKeywords, ReadOptions)
    def score(
        self,
        responses: Any,
        *,
        by_name: bool = False,
        partial: bool | None = None,
        roster: Any = None,
        **read_options: Unpack[ReadKeywords],
    ) -> ScoringResult:
        """Diagnoses new students without refitting. `responses` is a Dataset or any input of `load`.

        A file's questions match by their text where it is known or, with `by_name`, by their names alone.
        The fit's scoring rules apply, except where the options below override them. `partial` allows
        or forbids absent questions; None allows up to half. `roster` is as in `load`.
        """
        occasion_name = None
        if not isinstance(responses, Dataset):
            options = ReadOptions.from_values(
                **read_options | {"key": normalize_key_option(read_options.get("key"))}
            )
            labels = {} if by_name else self.labels
            upload = parse_upload(responses, options)
            retest = read_retest(upload, options, self.q, labels, self.markings, partial)
            occasion_name = retest.single_occasion_name
            responses = attach_source_ids(retest.dataset(), responses)
        if roster is not None:
            responses = join_roster(responses, roster)
        return self.score_dataset(responses, occasion_name)

    def score_dataset(self, data: Dataset, occasion_name: str | None = None) -> ScoringResult:
        """Diagnoses `data`. If it has no occasions and the fit has, it counts as one of the fit's.

        That is `occasion_name` if the fit has it, and otherwise the first with most of the answered items.
        """
        data = data.align_to_q(self.q)
        occasions = self.model.structure.occasions
        if data.occasions or not occasions:
            return ScoringResult(data, self)
        index_by_name = {normalize_text(name): index for index, name in enumerate(occasions)}
        occasion_index = index_by_name.get(normalize_text(occasion_name or ""))
        if occasion_index is None:
            answered_items = set(compress(self.q.items, (data.scores != MISSING).any(0)))
            match_counts = [len(answered_items.intersection(items)) for items in self.occasion_items] or [0]
            occasion_index = match_counts.index(max(match_counts))
            notice = (
                f"These students were scored as if they sat the quiz “{occasions[occasion_index]}”. "
                'To choose another, name it in a column "occasion".'
            )
            data = replace(data, notices=(*data.notices, notice))
        return ScoringResult(data, self, occasion_index)
