"""Classification accuracy and consistency.

Accuracy is computed from the students' posterior probabilities. Consistency is computed from two
administrations of the test to the same simulated students.
"""

import numpy as np

from skillsight import inference
from skillsight.data import QMatrix
from skillsight.data.encoding import EncodedResponses
from skillsight.errors import format_list
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.responses import subsample_students
from skillsight.evaluation.settings import ThresholdSettings
from skillsight.model.simulate import simulate_retest
from skillsight.results.diagnosis import Diagnosis, Thresholds
from skillsight.results.diagnosis_building import build_diagnosis
from skillsight.results.result import Result

_MIN_SIMULATED_STUDENTS = 200
_MAX_SIMULATED_STUDENTS = 5000
_MAX_POSTERIOR_ELEMENTS = 2**21
_MAX_DRAWS = 20
_MAX_TABULATED_PROFILES = 20
_MIN_ACCURACY = 0.85
_MIN_CLASSIFIED_PROPORTION = 0.5
_SMALL_SAMPLE_SIZE = 200


def run_analysis(result: Result, settings: ThresholdSettings) -> AnalysisResult:
    diagnosis = result.diagnosis
    thresholds = Thresholds(settings.not_yet, settings.mastered)
    skills = np.array(result.data.q.skills)
    classified_proportions, accuracy = diagnosis.compute_accuracy(thresholds)
    test, retest = _simulate_test_retest(result, settings.seed)
    consistency = _compute_consistency(test, retest, thresholds)
    has_same_profile = (test.profile == retest.profile).all(1)
    plotted_columns = {
        "Students with a call": classified_proportions,
        "Accuracy of the calls": accuracy,
        "Consistency of the calls": consistency,
    }
    columns = {
        "Skill": skills,
        **plotted_columns,
        "Accuracy at 0.5": diagnosis.accuracy(),
        "Consistency at 0.5": _compute_consistency(test, retest, Thresholds(0.5, 0.5)),
        "Accuracy in the likeliest profile": _compute_map_accuracy(diagnosis, result.data.q),
    }

    mean_accuracy = np.nansum(accuracy * classified_proportions) / np.nansum(classified_proportions)
    mean_classified_proportion = np.nanmean(classified_proportions)
    is_weak = (accuracy < _MIN_ACCURACY) | (classified_proportions < _MIN_CLASSIFIED_PROPORTION)
    summary = f"At cuts of {thresholds.not_yet:g} and {thresholds.mastered:g}, "
    reason = None
    if np.isfinite(mean_accuracy):
        summary += (
            f"{mean_classified_proportion:.0%} of the skills get a call and {mean_accuracy:.0%} of those"
        )
        summary += " should be right"
        summary += f"; the test says least about {format_list(skills[is_weak])}." if is_weak.any() else "."
    else:
        summary += "no student gets a call on any skill."
        reason = "There is no call."

    assessed_diagnosis = diagnosis.take(diagnosis.is_assessed.any(1))
    profile_accuracy = assessed_diagnosis.profile_probability.mean()
    profile_consistency = has_same_profile[test.is_assessed.any(1)].mean()
    series = [Series(name, skills, values) for name, values in plotted_columns.items()]
    return AnalysisResult(
        summary,
        "caution" if is_weak.any() else "good",
        figures=[
            Statistic("call_accuracy", "Accuracy of the calls", mean_accuracy, "share", reason),
            Statistic("decided", "Skills with a call", mean_classified_proportion, "share"),
            Statistic("call_consistency", "Consistency of the calls", np.nanmean(consistency), "share"),
            Statistic("profile_accuracy", "Accuracy of the whole profile", profile_accuracy, "share"),
            Statistic(
                "profile_consistency", "Consistency of the whole profile", profile_consistency, "share"
            ),
        ],
        tables=[
            ResultTable("skills", "By skill", columns),
            _build_profile_table(assessed_diagnosis, test, has_same_profile, skills),
        ],
        plots=[Plot("bars", "Trust in each skill's calls", "Skill", "Share", series)],
        notes=_list_notes(result),
    )


def _list_notes(result: Result) -> list[str]:
    notes = ["These figures take the model as true."]
    if result.model.structure.is_longitudinal:
        notes.append("Consistency is for one occasion alone. The other occasions add a little to it.")
    if result.estimate.draws is None and len(result.data) < _SMALL_SAMPLE_SIZE:
        notes.append(
            "With so few students, EM overstates them. A sampled fit allows for the parameters' error."
        )
    return notes


def _simulate_test_retest(result: Result, seed: int) -> tuple[Diagnosis, Diagnosis]:
    model, point, encoded, _ = build_point_context(result)
    student_count = _MIN_SIMULATED_STUDENTS
    if model.has_exact_likelihood:
        max_count = min(_MAX_POSTERIOR_ELEMENTS // model.classes.class_count, _MAX_SIMULATED_STUDENTS)
        student_count = max(student_count, max_count)
    design = _resize_design(encoded, student_count)
    if result.model.structure.is_longitudinal:
        draws = point.map(lambda values: values[None])
    else:
        draws = result.thinned_draws.thin(_MAX_DRAWS)

    def diagnose_responses(responses: np.ndarray) -> Diagnosis:
        posterior = inference.compute_person_posterior(
            model, draws, design._replace(responses=responses), seed, result.options.threads
        )
        return build_diagnosis(model, posterior, responses)

    first_responses, second_responses = simulate_retest(model, point, design, np.random.default_rng(seed))
    return diagnose_responses(first_responses), diagnose_responses(second_responses)


def _resize_design(encoded: EncodedResponses, student_count: int) -> EncodedResponses:
    """Subsamples or repeats the rows of `encoded`, which has one row per student, to `student_count`."""
    encoded = subsample_students(encoded, student_count).encoded
    rows = np.arange(student_count) % len(encoded.student)
    copy_index = np.arange(student_count) // len(encoded.student)
    return encoded.take(rows)._replace(student=encoded.student[rows] + copy_index * len(encoded.student))


def _compute_consistency(test: Diagnosis, retest: Diagnosis, thresholds: Thresholds) -> np.ndarray:
    """[skill] the proportion of assessed students with the same mastery status in both diagnoses."""
    is_same = test.classify_mastery(thresholds) == retest.classify_mastery(thresholds)
    return _compute_masked_mean(is_same, test.is_assessed)


def _compute_map_accuracy(diagnosis: Diagnosis, q: QMatrix) -> np.ndarray:
    """[skill] the mean probability that the MAP profile has the correct mastery of the skill."""
    is_mastered = diagnosis.profile == q.required_levels.max(0)
    probabilities = np.where(is_mastered, diagnosis.mastery, 1 - diagnosis.mastery)
    return _compute_masked_mean(probabilities, diagnosis.is_assessed & (diagnosis.profile != inference.TIE))


def _compute_masked_mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.where(mask, values, 0).sum(0) / mask.sum(0)


def _build_profile_table(
    diagnosis: Diagnosis, simulated_diagnosis: Diagnosis, has_same_profile: np.ndarray, skills: np.ndarray
) -> ResultTable:
    """The accuracy and consistency of the most frequent MAP profiles."""
    keys, first_rows, key_index, student_counts = np.unique(
        _pack_profiles(diagnosis), return_index=True, return_inverse=True, return_counts=True
    )
    frequent_indices = np.argsort(-student_counts, kind="stable")[:_MAX_TABULATED_PROFILES]
    has_profile = _pack_profiles(simulated_diagnosis)[:, None] == keys[frequent_indices]
    columns = {
        "Profile": [
            "".join("?" if level == inference.TIE else str(level) for level in profile)
            for profile in diagnosis.profile[first_rows[frequent_indices]]
        ],
        "Students": student_counts[frequent_indices],
        "Accuracy": (np.bincount(key_index, diagnosis.profile_probability) / student_counts)[
            frequent_indices
        ],
        "Consistency": _compute_masked_mean(has_same_profile[:, None], has_profile),
    }
    return ResultTable("profiles", f"By likeliest profile ({format_list(skills)}; ? is a tie)", columns)


def _pack_profiles(diagnosis: Diagnosis) -> np.ndarray:
    """[row] the MAP profile as one comparable value."""
    return np.ascontiguousarray(diagnosis.profile).view(f"V{diagnosis.profile.shape[1]}").ravel()
