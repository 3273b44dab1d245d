"""Moodle reports in which one column can hold a different question for each student."""

from skillsight.reading.choices import ImportLog
from skillsight.reading.parsed_responses import ParsedResponses

_ALTERNATIVES = {"yes": "Yes, the same question", "no": "No, some were drawn at random"}
_RESOLUTION_HINT = 'In Moodle, download Results > Responses with "question text" and "right answer" ticked'


def confirm_same_questions(parsed_file: ParsedResponses, log: ImportLog) -> None:
    """Adds the prompt `same_questions` to `log`. It blocks if the right answers in a column differ."""
    has_varying_keys = "varying_keys" in parsed_file.ambiguities
    if not has_varying_keys and "random_questions" not in parsed_file.ambiguities:
        return
    answer, problem = log.choices.same_questions, None
    if answer == "no":
        problem = (
            f"{parsed_file.source} does not show which random question each student had. {_RESOLUTION_HINT}."
        )
    elif not answer and has_varying_keys:
        problem = (
            f"{parsed_file.source}: the right answer to a question differs between students, "
            "so it may have been "
            f"drawn at random. {_RESOLUTION_HINT}, or say that only its numbers differ (same_questions=yes)."
        )
    elif not answer:
        log.add_notice(
            "Each column was read as one question. This report cannot show questions that were drawn at "
            "random; if the quiz has any, use the Responses report with the questions' texts."
        )
    log.add_prompt(
        "same_questions",
        "Did every student have the same question under each number?",
        answer or ("" if has_varying_keys else "yes"),
        _ALTERNATIVES,
        hint="Shuffling the order makes no difference. Drawing from a question bank does.",
        asks=True,
        problem=problem,
    )
