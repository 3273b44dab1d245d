"""The result of a fit."""

from collections.abc import Collection
from functools import cached_property
from itertools import compress
from typing import Any, Self, Unpack

import numpy as np

from skillsight import inference
from skillsight.data import Dataset
from skillsight.data.encoding import encode_responses
from skillsight.errors import InputError
from skillsight.estimation.jags.files import generate_files
from skillsight.keywords import ReadKeywords
from skillsight.model import Parameters
from skillsight.model.parameters import LabeledDraws
from skillsight.progress import ProgressCallback, ignore_progress
from skillsight.reading import ReadOptions
from skillsight.results.calibration import Calibration
from skillsight.results.draws import NamedDraws
from skillsight.results.estimate_format import deserialize_estimate, serialize_estimate
from skillsight.results.fitted_model import FittedModel
from skillsight.results.linking import list_item_values
from skillsight.results.predictive import PredictiveAccuracy, compute_predictive_accuracy
from skillsight.results.scoring_result import ScoringResult
from skillsight.results.summary import summarize_fit
from skillsight.signatures import document_keywords


class Result(FittedModel, ScoringResult):
    """A fitted model, with the diagnosis of the students to whom it was fitted.

    `to_frame` gives any table, `plot` any figure, and `save` a file that `load_result` opens.

    data       the Dataset
    options    the FitOptions, with every automatic choice resolved
    reason     a sentence that explains those choices, or None
    diagnosis  arrays [row, skill] of the students' posteriors, such as `mastery` and `profile`
    """

    _is_fitted = True

    @cached_property
    def calibration(self) -> Calibration:  # type: ignore[override]
        """The fit without its students, which scores new ones."""
        return Calibration(
            model=self.model,
            options=self.options,
            draws=self.thinned_draws,
            summary=summarize_fit(self),
            labels=self.data.labels,
            markings=self.data.markings,
            occasion_items=tuple(
                tuple(compress(self.data.q.items, is_administered))
                for is_administered in self.data.is_administered
            ),
        )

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
        """Diagnoses new students without refitting. `Calibration.score` explains the arguments."""
        return self.calibration.score(
            responses, by_name=by_name, partial=partial, roster=roster, **read_options
        )

    @cached_property
    def draws(self) -> NamedDraws:
        """A sampler's draws by name, with their `summary` and `table()`."""
        return NamedDraws(self.model, self._require_draws("draws"), self.estimate.traces)

    def to_arviz(self, log_likelihood: bool = False) -> Any:
        """The draws as a DataTree. `log_likelihood` adds the marginal one, [chain, draw, student]."""
        if not log_likelihood:
            return self.draws.to_arviz()
        draws = self._require_draws("draws")
        blocks, pattern_index = inference.compute_pointwise_log_likelihoods(
            self.model, draws.pool_chains(), self.encoded, self.options
        )
        values = np.concatenate(list(blocks))[pattern_index].T.reshape(*draws.coefficients.shape[:2], -1)
        first_rows = np.unique(self.encoded.student, return_index=True)[1]
        student_ids = [self.data.students[row] for row in first_rows]
        return self.draws.to_arviz(LabeledDraws(values, {"student": student_ids}))

    def predictive(self, progress: ProgressCallback = ignore_progress) -> PredictiveAccuracy:
        """WAIC and PSIS-LOO on the marginal likelihood."""
        draws = self._require_draws("WAIC or LOO").pool_chains()
        return compute_predictive_accuracy(self.model, draws, self.encoded, self.options, progress)

    def get_item_values(self, items: Collection[str] | None = None) -> dict[str, float]:
        """The estimates of `items`, or of all, as the options `fixed` and `initial_values` take them."""
        return list_item_values(self.calibration, items)

    def jags_files(self) -> dict[str, str]:
        """The text, by file name, of this model and its data for standalone JAGS, whatever the engine."""
        return generate_files(self.model, self.encoded, self.options, self.estimate.point)

    def _require_draws(self, feature_name: str) -> Parameters:
        if self.estimate.draws is None:
            raise InputError(f"A fit by em has no {feature_name}. Fit again with the engine mcmc or jags.")
        return self.estimate.draws

    def _compute_posterior(self) -> inference.PersonPosterior:
        return self.estimate.posterior or inference.compute_person_posterior(
            self.model, self.thinned_draws, self.encoded, self.options.seed, self.options.threads
        )

    def _serialize(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header, arrays = super()._serialize()
        estimate_record, estimate_arrays = serialize_estimate(self.estimate)
        return header | {"estimate": estimate_record}, arrays | estimate_arrays

    @classmethod
    def _deserialize(cls, data: Dataset, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        calibration = Calibration.from_dict(header["calibration"])
        model = calibration.model
        options = calibration.options
        result = cls(
            data=data,
            encoded=encode_responses(
                data, model.groups, model.structure.occasions, options.group, options.weight, model.covariates
            ),
            model=model,
            options=options,
            estimate=deserialize_estimate(header["estimate"], arrays),
            seconds=calibration.summary["fit"]["seconds"],
            reason=calibration.summary["reason"],
        )
        result.calibration = calibration
        result.thinned_draws = calibration.draws
        return result
