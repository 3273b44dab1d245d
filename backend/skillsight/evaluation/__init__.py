"""Analyses of a fit: model fit, model selection, Q-matrix validation, reliability and test planning."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from skillsight import notebook
from skillsight.display import Display, Displayable
from skillsight.errors import InputError, format_list
from skillsight.evaluation.analysis import Analysis
from skillsight.evaluation.analysis_result import AnalysisResult
from skillsight.evaluation.catalogue import ANALYSES, TOPICS
from skillsight.keywords import AnalysisKeywords
from skillsight.progress import ProgressCallback, ignore_progress
from skillsight.signatures import append_to_docstring, document_keywords

if TYPE_CHECKING:
    from skillsight.results.result import Result

__all__ = [
    "ANALYSES",
    "TOPICS",
    "Analysis",
    "AnalysisResult",
    "Evaluation",
    "analyse",
    "evaluate",
    "get_analysis",
]

_HEADLINE_STATISTICS = ("m2", "m2_df", "rmsea2", "srmsr")


class Evaluation(Displayable, dict[str, AnalysisResult]):
    """Analysis results by the name of their analysis."""

    def to_dict(self) -> dict[str, Any]:
        """The statistics of the analysis m2, `reasons` for those that are None, and every result."""
        return self.add_headlines({name: result.to_dict() for name, result in self.items()})

    def to_frame(self, table: Literal["findings", "statistics"] = "findings") -> notebook.DataFrame:
        """A pandas data frame of each analysis's verdict and sentence, or of all their statistics."""
        return notebook.build_evaluation_frame(self, table)

    def _build_display(self) -> Display:
        return notebook.describe_evaluation(self)

    @staticmethod
    def add_headlines(findings: dict[str, Any]) -> dict[str, Any]:
        """The format of `to_dict`, from serialized analysis results by name."""
        m2_result = findings.get("m2", {"figures": [], "reason": "The analysis m2 was not asked for."})
        statistics = {name: {"value": None, "reason": m2_result["reason"]} for name in _HEADLINE_STATISTICS}
        statistics |= {statistic["name"]: statistic for statistic in m2_result["figures"]}
        values = {name: statistic["value"] for name, statistic in statistics.items()}
        reasons = {name: statistics[name]["reason"] for name, value in values.items() if value is None}
        return values | {"reasons": reasons, "findings": findings}


def get_analysis(name: str) -> Analysis:
    if name not in ANALYSES:
        raise InputError(f"There is no analysis {name!r}. Choose from {format_list(ANALYSES, 99)}.")
    return ANALYSES[name]


@document_keywords(AnalysisKeywords)
def analyse(
    name: str,
    subject: Any = None,
    *,
    progress: ProgressCallback = ignore_progress,
    threads: int | None = None,
    **settings: Unpack[AnalysisKeywords],
) -> AnalysisResult:
    """Runs one analysis on a Result or, for plan and study, a QMatrix.

    These are the values of `name`, each with its settings and their defaults.
    """
    return get_analysis(name).run(subject, progress, threads, **settings)


append_to_docstring(analyse, {name: analysis.describe_usage() for name, analysis in ANALYSES.items()})


def evaluate(
    result: "Result",  # noqa: UP037  # Quoted so that inspect.signature works.
    analyses: Iterable[str] | Mapping[str, Mapping[str, Any]] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Evaluation:
    """Runs several analyses of a fit, and returns their findings by name.

    analyses  names, or settings by name, as `analyse` lists them; left out, all that are not slow
    progress  called with the stage and the completed fraction
    """
    if analyses is None:
        analyses = [name for name, analysis in ANALYSES.items() if not analysis.is_slow]
    settings_by_name = analyses if isinstance(analyses, Mapping) else {name: {} for name in analyses}
    for name, settings in settings_by_name.items():
        get_analysis(name).validate_settings(settings)
    evaluation = Evaluation()

    def report_progress(stage: str, fraction: float) -> None:
        progress(stage, (len(evaluation) + fraction) / len(settings_by_name))

    for name, settings in settings_by_name.items():
        analysis = get_analysis(name)
        report_progress(analysis.title, 0)
        subject = result if analysis.input_kind == "result" else result.data.q
        evaluation[name] = analysis.run(subject, report_progress, result.options.threads, **settings)
    return evaluation
