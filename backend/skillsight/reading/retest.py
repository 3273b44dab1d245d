"""Reading new students' responses to a test that has been fitted before."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from skillsight.data import Marking, QMatrix
from skillsight.errors import InputError, format_list
from skillsight.reading.choices import Choices
from skillsight.reading.marking_inheritance import MarkingInheritance
from skillsight.reading.name_matching import match_by_text
from skillsight.reading.responses import Responses
from skillsight.reading.upload import Upload


def read_retest(
    upload: Upload,
    choices: Choices,
    q: QMatrix,
    labels: Mapping[str, str],
    markings: Sequence[Marking] | None = (),
    partial: bool | None = None,
) -> Responses:
    """Read `upload` under the earlier test's item names and `markings`.

    Questions match by text where both sides have one (`labels`), since exports number them by position.
    `partial` says whether `upload` may lack some of the quiz's questions; None allows up to half.
    """
    upload_labels = upload.get_question_labels(choices)
    has_texts = bool(labels) and any(upload_labels.values())
    if has_texts:
        names = match_by_text({item: labels.get(item) for item in q.items}, upload_labels)
        if not names:
            raise InputError(
                f"None of these questions is one of the earlier fit's: {format_list(q.items, 4)}. "
                "If they are the same questions with other wording, match them by name alone."
            )
    else:
        names = upload.match_items(choices, q)
    marking = _select_marking(markings, names)
    quiz_items = [item for item in q.items if item in marking.items] if marking and marking.items else q.items
    absent_items = [item for item in quiz_items if item not in names]
    _validate_coverage(len(quiz_items), absent_items, partial)

    if marking is not None and markings:
        # Each item keeps the rules of the first quiz that asked it, unless the selected quiz did too.
        items = {
            item: item_marking for quiz in reversed(markings) for item, item_marking in quiz.items.items()
        }
        marking = marking.model_copy(update={"items": items | marking.items})
    if not has_texts:
        return upload.read_responses(choices, q, MarkingInheritance(marking))

    if not choices.key:
        choices = choices.model_copy(update={"questions": list(names.values())})
    inheritance = MarkingInheritance(marking and marking.rename_items(names))
    responses = upload.read_responses(choices, _rename_items(q, names), inheritance)
    assert responses.q
    item_by_name = {name: item for item, name in names.items()}
    notice = (
        f"These responses lack {format_list(absent_items)}, "
        "so the students were scored on the other questions."
    )
    return replace(
        responses,
        items=tuple(item_by_name[name] for name in responses.items),
        headings=names,
        labels={item_by_name[name]: text for name, text in responses.labels.items()},
        q=_rename_items(responses.q, item_by_name),
        notices=(*responses.notices, notice) if absent_items else responses.notices,
        marking=responses.marking.rename_items(item_by_name),
        question_names={item_by_name[name]: name for name in upload_labels if name in item_by_name},
    )


def _select_marking(markings: Sequence[Marking] | None, items: Collection[str]) -> Marking | None:
    """The marking of the first quiz that has the most of `items`."""
    if markings is None:
        return None
    return max(markings, key=lambda marking: sum(item in items for item in marking.items), default=Marking())


def _validate_coverage(question_count: int, absent_items: Sequence[str], partial: bool | None) -> None:
    allowed_count = {None: question_count // 2, False: 0, True: question_count}[partial]
    if len(absent_items) > allowed_count:
        raise InputError(
            f"These responses match {question_count - len(absent_items)} of {question_count} questions "
            f"of the earlier fit, and lack {format_list(absent_items)}. Check that this is the same test. "
            "To go on, choose to score on the matching questions alone (partial=true)."
        )


def _rename_items(q: QMatrix, names: Mapping[str, str]) -> QMatrix:
    return QMatrix(q.skills, tuple(row._replace(item=names[row.item]) for row in q.rows if row.item in names))
