"""Infers a column's role from its header."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Role = Literal[
    "question", "id", "email", "name", "first", "last", "group", "weight", "version", "occasion", "attempt",
    "state", "namesake", "item", "score", "answer", "total", "maximum", "key", "private", "ignore", "detail",
    "other",
]  # fmt: skip
IDENTITY_ROLES: tuple[Role, ...] = ("id", "email", "name", "first", "last")

_PERSON_REGEX = (
    "(student|pupil|learner|candidate|examinee|person|participant|respondent|user|subject|test?taker)"
)
_PROMPT_REGEX = "(what(i)?s|(please)?(enter|type|write))?(your|recipient)?"
# Matched against the header in lower case, with no accents, spaces or punctuation. The first match wins.
_PATTERNS: dict[Role, str] = {
    "id": f"{_PROMPT_REGEX}({_PERSON_REGEX}?(id|idnumber|identifier)|{_PERSON_REGEX}(number|no|nr|code)?)"
    "|students|sid|sis(user)?id|username|(zipgrade|external)id|externalreference"
    "|matrikelnummer|matricule|matricula|学号|學號",
    "email": f"{_PROMPT_REGEX}{_PERSON_REGEX}?e?mail(address|adresse)?|courriel|correo(electronico)?",
    "first": f"{_PROMPT_REGEX}{_PERSON_REGEX}?(first|given|fore)name|first|vorname|prenom|voornaam|имя",
    "last": f"{_PROMPT_REGEX}{_PERSON_REGEX}?((last|family)name|surname)|last|nachname|nomdefamille"
    "|apellidos?|achternaam|фамилия",
    "name": f"{_PROMPT_REGEX}{_PERSON_REGEX}?s?(full|firstandlast)?names?|nom|nombre|nome|naam|navn|namn"
    "|schuler(in)?|eleve|fullname(firstandlast|lastfirst|lastnamefirstname)|vor(name)?undnachname"
    "|(nombre|nome)completo|nombreyapellidos?|nomcomplet|nom(et)?prenom|prenom(et)?nom"
    "|alumno|estudiante|фио|姓名|氏名|名前|이름",
    "group": f"{_PROMPT_REGEX}(quiz)?(class|classroom|section|group|period|cohort)(s|es|names?)?|klasse"
    "|classe|clase|grupo|groupe|gruppe|turma|班级",
    "weight": "(sampling|sample|student|final)?(weights?|wgt|wt)",
    "version": "(key|test|quiz|exam)?version",
    "occasion": "occasions?|wave|timepoint",
    "attempt": "attempt(number|no)?|versuch|intento|tentative",
    "item": "(items?|questions?)(id|name|number|no|nr)?|variable|frage|aufgabe|pregunta",
    "score": "scores?|scored|correct|iscorrect|marks?|points|value|resp",
    "answer": "responses?|answers?",
    "total": "(grand|raw|row|test|quiz|final|overall)?(totals?|sum|score|grade|percent(age)?|pct|mean"
    "|average|result)(score|points|marks|correct)?(outof)?|(n|num|number)correct|summe|gesamt|somme|suma",
    "private": "ip(addr|address)?|(location|geo)?(latitude|longitude)|lat|lon|lng|location|gps|(home"
    "|street)?address",
    "detail": "gender|sex|female|male|age|year|school(id)?|teacher|country|booklet|form|date|time|timestamp"
    "|duration|notes?|comments?|remarks?|no|nr|row|index|seat|level|gradelevel|treatment|condition",
}
_COMPILED_PATTERNS = {role: re.compile(pattern) for role, pattern in _PATTERNS.items()}

# Headers that have a role only in a long-format table.
_LONG_PATTERNS: dict[Role, str] = {
    "id": f"anon(ymous|ymized)?{_PERSON_REGEX}?id|(player|child)(id|name)?|uid|pid"
    "|etudiant|aluno|leerling|studente",
    "item": "(item|question|task|problem|exercise|prompt|probe|q)(id|name|number|num|no|nr|code|key|label"
    "|title|text)?|contentid|exercice|ejercicio|tarea|domanda|questao|vraag|题目|题号",
    "score": "(item|question|task|problem)?(score|grade|result|outcome|accuracy|acc|success|correctness)"
    "|(points?|marks?|score)(earned|awarded|received|obtained)|(earned|awarded)(points|marks)|pts|punkte"
    "|(item|question)(points|marks)|answeredcorrectly"
    "|punktzahl|richtig|puntos|puntuacion|punteggio|pontos|punten|得分",
    "maximum": "(item|question|task)?(max(imum|imale?)?|full|possible|available)(points|pts|marks?|score"
    "|grade|possible|punkte|punktzahl)?|(points?|marks?|score)(possible|available|max(imum)?)|outof|worth"
    "|puntuacionmaxima|bareme|满分",
    "key": "(answer)?key|(correct|right|expected)(answer|response|option)|solution|losung",
}
_COMPILED_LONG_PATTERNS = {role: re.compile(pattern) for role, pattern in _LONG_PATTERNS.items()}

# The label of a row of item maximums.
MAXIMUM_LABEL_PATTERN = re.compile(
    r"(total possible( points)?|(total )?(points|marks?|pts) (possible|available)"
    r"|possible( points| marks| score)?|out of|maximum"
    r"|(max\.?|maximum|full|available|highest possible|perfect)[ _]?(possible )?(points|pts|marks?|scores?)"
    r"|max(\.|imum)? possible|point values?|worth|max(\.|imale)? ?punkt(e|zahl)|höchstpunktzahl|barème"
    r"|puntos posibles|pontuação máxima|punteggio massimo|note maximale"
    r"|puntuación máxima|满分):?",
    re.IGNORECASE,
)
# The label of either item maximums or column sums; the row's values disambiguate it.
POINTS_LABEL_PATTERN = re.compile(
    r"(totals?|total score|(total |question |item )?(points?|pts|marks|values?|punkte|puntos)"
    r"|(total|question|item) mark):?",
    re.IGNORECASE,
)


def normalize_header(header: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", header).casefold()))


@lru_cache(4096)
def infer_role(header: str) -> Role:
    # Strip a stated maximum, as in "Total (20)" and "Score /20".
    normalized_header = normalize_header(
        re.sub(r"\s*([(/]|out of)\s*\d+.*", "", header) if len(header) < 80 else ""
    )
    return next(
        (role for role, pattern in _COMPILED_PATTERNS.items() if pattern.fullmatch(normalized_header)),
        "other",
    )


def get_long_role(header: str) -> Role:
    """The role of `header` in a long-format table."""
    normalized_header = normalize_header(header) if len(header) < 80 else ""
    matches = (
        role for role, pattern in _COMPILED_LONG_PATTERNS.items() if pattern.fullmatch(normalized_header)
    )
    return next(matches, infer_role(header))
