"""Writes simulated responses in each export layout. A writer returns the file's rows, header rows first."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

MONTH_NAMES = {"en": ("March", "April"), "de": ("März", "April"), "fr": ("mars", "avril")}
ANSWERS = {1: "A", 0: "B"}


@dataclass
class SimulatedAttempt:
    student: int
    number: int
    time: datetime
    scores: list

    @property
    def first_name(self):
        return f"Pupil{'abcdefghijkl'[self.student]}"

    @property
    def name(self):
        return f"{self.first_name} Elm"

    @property
    def email(self):
        return f"s{self.student}@example.org"

    @property
    def student_id(self):
        return str(1000 + self.student)


class SimulatedQuiz:
    """`attempts` are shuffled. `expected` has the first attempt's scores by first name."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.language = list(MONTH_NAMES)[seed % len(MONTH_NAMES)]
        self.points = [rng.choice([1, 1, 2, 3]) for _ in range(rng.randint(3, 9))]
        self.texts = [f"Which option solves task {letter}?" for letter in "abcdefghi"[: len(self.points)]]
        self.attempts = []
        for student in range(rng.randint(5, 10)):
            time = datetime(2026, 3, 1) + timedelta(minutes=rng.randrange(20 * 24 * 60))
            for number in range(1, 1 + (rng.choice([1, 1, 2, 3]) if seed % 2 else 1)):
                self.attempts.append(
                    SimulatedAttempt(student, number, time, [rng.randint(0, 1) for _ in self.points])
                )
                time += timedelta(minutes=rng.choice([7, 300, 900, 13 * 24 * 60]))
        rng.shuffle(self.attempts)
        self.first_attempts = [attempt for attempt in self.attempts if attempt.number == 1]
        self.expected = {attempt.first_name: attempt.scores for attempt in self.first_attempts}

    def translate(self, english, german, french):
        return {"en": english, "de": german, "fr": french}[self.language]

    def translate_headers(self, *header_lines):
        return self.translate(*header_lines).split(",")

    def sample_flag(self):
        return self.rng.random() < 0.5

    def sample_order(self, is_shuffled):
        indices = list(range(len(self.points)))
        return self.rng.sample(indices, len(indices)) if is_shuffled else indices

    def list_points(self, attempt):
        return [score * points for score, points in zip(attempt.scores, self.points, strict=True)]

    def format_long_date(self, time):
        month = MONTH_NAMES[self.language][time.month - 3]
        time_text = f"{time:%-I:%M %p}" if self.language == "en" else f"{time:%H:%M}"
        return f"{time.day}{'.' * (self.language == 'de')} {month} {time.year}  {time_text}"

    def format_short_date(self, time):
        return time.strftime(self.translate("%-m/%-d/%y %H:%M:%S", "%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M"))

    def format_decimal(self, value):
        return f"{value:.2f}".replace(".", self.translate(".", ",", ","))


def flatten(groups):
    return [cell for group in groups for cell in group]


def write_canvas_classic(quiz):
    has_sis_id, has_attempt = quiz.sample_flag(), quiz.sample_flag()
    name, section, submitted_header, attempt_header, *summary = quiz.translate_headers(
        "name,section,submitted,attempt,n correct,n incorrect,score",
        "Name,Abschnitt,abgegeben,Versuch,n richtig,n falsch,Punktestand",
        "nom,section,envoyé,tentative,n correct,n incorrect,note",
    )
    header = [name, "id", *["sis_id"] * has_sis_id, section, "section_id", submitted_header]
    header += [attempt_header] * has_attempt
    header += flatten(
        (f"{51 + item_index}: {text}", f"{quiz.points[item_index]}.0")
        for item_index, text in enumerate(quiz.texts)
    )
    rows = [header + summary]
    for attempt in quiz.attempts:
        item_points = quiz.list_points(attempt)
        row = [attempt.name, attempt.student_id, *[f"s{attempt.student}"] * has_sis_id, "7A", 300]
        row += [f"{attempt.time} UTC", *[attempt.number] * has_attempt]
        row += flatten((ANSWERS[bool(earned_points)], float(earned_points)) for earned_points in item_points)
        rows.append([*row, sum(attempt.scores), attempt.scores.count(0), float(sum(item_points))])
    return rows


def write_canvas_new_quizzes(quiz):
    header = ["Name", "ID", "SISID", "SectionIDs", "SectionNames", "Submitted", "Attempt"]
    header += flatten(("ItemID", "ItemType", text, "EarnedPoints", "Status") for text in quiz.texts)
    rows = [[*header, "PointsPossible", "OverallScore"]]
    for attempt in quiz.attempts:
        item_points = quiz.list_points(attempt)
        row = [attempt.name, attempt.student_id, "", 41, "7A", f"{attempt.time} UTC", attempt.number]
        row += flatten(
            (item_index, "choice", ANSWERS[bool(earned_points)], earned_points, "Graded")
            for item_index, earned_points in enumerate(item_points)
        )
        rows.append([*row, sum(quiz.points), sum(item_points)])
    return rows


def write_moodle_rows(quiz, question_headers, list_question_cells):
    has_subtotal = quiz.sample_flag()
    header = quiz.translate_headers(
        "Last name,First name,Email address,Status,Started,Completed,Duration,Grade",
        "Nachname,Vorname,E-Mail-Adresse,Status,Begonnen am,Beendet,Verbrauchte Zeit,Bewertung",
        "Nom de famille,Prénom,Adresse de courriel,État,Commencé le,Terminé,Temps utilisé,Note",
    )
    header[-1] += f"/{quiz.format_decimal(sum(quiz.points))}"
    rows = [header + [f"Part 1/{quiz.format_decimal(quiz.points[0])}"] * has_subtotal + question_headers]
    for attempt in quiz.attempts:
        item_points, date = quiz.list_points(attempt), quiz.format_long_date(attempt.time)
        row = ["Elm", attempt.first_name, attempt.email, "Finished", date, date, "5 min"]
        row += [quiz.format_decimal(sum(item_points)), *[quiz.format_decimal(item_points[0])] * has_subtotal]
        rows.append(row + list_question_cells(attempt))
    return rows


def write_moodle_grades(quiz):
    prefix = quiz.translate("Q.", "F", "Q.")
    headers = [f"{prefix} {n} /{quiz.format_decimal(points)}" for n, points in enumerate(quiz.points, 1)]
    return write_moodle_rows(
        quiz, headers, lambda attempt: list(map(quiz.format_decimal, quiz.list_points(attempt)))
    )


def write_moodle_responses(quiz):
    has_texts = quiz.sample_flag()
    is_random = has_texts and quiz.sample_flag()
    header_labels = quiz.translate_headers(
        "Question,Response,Right answer",
        "Frage,Antwort,Richtige Antwort",
        "Question,Réponse,Réponse correcte",
    )

    def list_question_cells(attempt):
        cells = []
        for index in quiz.sample_order(is_random and attempt is not quiz.attempts[0]):
            summary = f"{quiz.texts[index]}: {'; '.join(quiz.rng.sample('ABC', 3))}"
            cells += [*[summary] * has_texts, ANSWERS[attempt.scores[index]], "A"]
        return cells

    headers = [
        f"{label} {n + 1}" for n in range(len(quiz.points)) for label in header_labels[not has_texts :]
    ]
    return write_moodle_rows(quiz, headers, list_question_cells)


def write_google_forms(quiz):
    timestamp, username, total, score, feedback = quiz.translate_headers(
        "Timestamp,Username,Total score,Score,Feedback",
        "Zeitstempel,Nutzername,Gesamtpunktzahl,Punktzahl,Feedback",
        "Horodateur,Nom d'utilisateur,Score total,Score,Commentaires",
    )
    texts = [quiz.translate("Your name", "Name", "Nom"), *quiz.texts]
    rows = [
        [
            timestamp,
            username,
            total,
            *flatten((text, f"{text} [{score}]", f"{text} [{feedback}]") for text in texts),
        ]
    ]
    for attempt in quiz.attempts:
        item_points = quiz.list_points(attempt)
        row = [f"{attempt.time:%Y/%m/%d %-I:%M:%S %p} GMT+2", attempt.email]
        row += [f"{sum(item_points)}.00 / {sum(quiz.points)}", attempt.name, "-- / 0", ""]
        row += flatten(
            (ANSWERS[bool(earned_points)], f"{earned_points}.00 / {quiz.points[item_index]}", "")
            for item_index, earned_points in enumerate(item_points)
        )
        rows.append(row)
    return rows


def write_google_sheet(quiz):
    header = quiz.translate_headers(
        "Timestamp,Email Address,Score,Name",
        "Zeitstempel,E-Mail-Adresse,Punktzahl,Name",
        "Horodateur,Adresse e-mail,Score,Nom",
    )
    rows = [header + quiz.texts]
    for attempt in quiz.attempts:
        total = f"{sum(quiz.list_points(attempt))} / {sum(quiz.points)}"
        row = [quiz.format_short_date(attempt.time), attempt.email, total, attempt.name]
        rows.append(row + [ANSWERS[score] for score in attempt.scores])
    return rows


def write_microsoft_forms(quiz):
    *header, points_header, feedback_header = quiz.translate_headers(
        "ID,Start time,Completion time,Email,Name,Total points,Points,Feedback",
        "ID,Startzeit,Fertigstellungszeit,E-Mail,Name,Gesamtpunktzahl,Punkte,Feedback",
        "ID,Heure de début,Heure de fin,Adresse de messagerie,Nom,Total points,Points,Commentaires",
    )
    column_directions = [quiz.rng.choice([1, -1]) for _ in quiz.texts]
    for text, direction in zip(quiz.texts, column_directions, strict=True):
        header += [text, *[f"{points_header} - {text}", f"{feedback_header} - {text}"][::direction]]
    rows = [header]
    for response_id, attempt in enumerate(quiz.attempts, 1):
        item_points, date = quiz.list_points(attempt), quiz.format_short_date(attempt.time)
        row = [response_id, date, date, attempt.email, attempt.name, sum(item_points)]
        rows.append(
            row
            + flatten(
                (ANSWERS[bool(earned_points)], *[earned_points, ""][:: column_directions[item_index]])
                for item_index, earned_points in enumerate(item_points)
            )
        )
    return rows


def write_gradescope(quiz):
    header = ["First Name", "Last Name", "SID", "Email", "Total Score", "Max Points", "Status", "View Count"]
    header += [
        f"{n}{': Title' * quiz.sample_flag()} ({points}.0 pts)" for n, points in enumerate(quiz.points, 1)
    ]
    rows = [header]
    for attempt in quiz.first_attempts:
        item_points = quiz.list_points(attempt)
        row = [
            attempt.first_name,
            "Elm",
            attempt.student_id * quiz.sample_flag(),
            attempt.email,
            sum(item_points),
        ]
        rows.append([*row, sum(quiz.points), "Graded", quiz.rng.randint(0, 1), *item_points])
    return rows


def write_zipgrade(quiz):
    header = ["QuizName", "FirstName", "LastName", "StudentID", "Earned Points"]
    header += [
        f"{label}{n + 1}" for n in range(len(quiz.points)) for label in ("Stu", "PriKey", "Points", "Mark")
    ]
    rows = [header]
    for attempt in quiz.attempts:
        item_points = quiz.list_points(attempt)
        row = ["Quiz", attempt.first_name, "Elm", attempt.student_id, sum(item_points)]
        rows.append(
            row
            + flatten(
                (ANSWERS[bool(earned_points)], "A", earned_points, "C" if earned_points else "X")
                for earned_points in item_points
            )
        )
    return rows


def write_blackboard(quiz):
    is_shuffled = quiz.sample_flag()
    header_labels = quiz.translate_headers(
        "Username,Last Name,First Name,Question ID,Question,Answer,Possible Points,Auto Score,Manual Score",
        "Benutzername,Nachname,Vorname,Fragen-ID,Frage,Antwort,Mögliche Punkte,Automatisch,Manuell",
        "Identifiant,Nom de famille,Prénom,ID question,Question,Réponse,Points,Note auto,Note manuelle",
    )
    rows = [
        header_labels[:3]
        + [f"{label} {n + 1}" for n in range(len(quiz.points)) for label in header_labels[3:]]
    ]
    for attempt in quiz.attempts:
        item_points, row = quiz.list_points(attempt), [f"u{attempt.student}", "Elm", attempt.first_name]
        for position, item_index in enumerate(quiz.sample_order(is_shuffled and len(rows) > 1), 1):
            row += [
                f"Question ID {position}",
                quiz.texts[item_index],
                ANSWERS[bool(item_points[item_index])],
                quiz.points[item_index],
                item_points[item_index],
                "",
            ]
        rows.append(row)
    return rows


def write_qualtrics(quiz):
    has_import_ids, is_legacy = quiz.sample_flag(), quiz.sample_flag()
    names = ["StartDate", "Status", "Finished", "ResponseId", "RecipientFirstName", "RecipientEmail"]
    texts = [
        "Start Date",
        "Response Type",
        "Finished",
        "Response ID",
        "Recipient First Name",
        "Recipient Email",
    ]
    if is_legacy and not has_import_ids:
        names = [f"V{n}" for n in range(1, 7)]
        texts = ["StartDate", "Status", "Finished", "ResponseID", "Name", "EmailAddress"]
    numbers = range(1, len(quiz.points) + 1)
    rows = [names + [f"Q{n}" for n in numbers], texts + quiz.texts]
    if has_import_ids:
        rows.append([f'{{"ImportId":"{name}"}}' for name in names + [f"QID{n}" for n in numbers]])
    for index, attempt in enumerate(quiz.attempts):
        row = [attempt.time, 0, 1, f"R_{index}", attempt.first_name, attempt.email]
        rows.append(row + [ANSWERS[score] for score in attempt.scores])
    return [
        *rows,
        ["2026-02-01 09:00:00", quiz.rng.choice([1, 9, 12, 17]), 1, "R_x", "", "", *"A" * len(numbers)],
    ]


def write_brightspace(quiz):
    is_shuffled = quiz.sample_flag()
    header = quiz.translate_headers(
        "Org Defined ID,Username,FirstName,LastName,Attempt #,Attempt Start,Attempt End,Section #,Q #,Q Type,"
        "Q Title,Q Text,Bonus?,Difficulty,Answer,Answer Match,Score,Out Of",
        "Kennung,Benutzername,Vorname,Nachname,Versuch Nr.,Beginn,Ende,Abschnitt Nr.,F Nr.,F-Typ,F-Titel,"
        "F-Text,Bonus?,Schwierigkeit,Antwort,Zuordnung,Punktzahl,Von",
        "Code,Utilisateur,Prénom,Nom,No de tentative,Début,Fin,No de section,No de Q,Type de Q,Titre de Q,"
        "Texte de Q,Bonus?,Difficulté,Réponse,Correspondance,Note,Sur",
    )
    rows = [header]
    for attempt in quiz.attempts:
        item_points, date = quiz.list_points(attempt), quiz.format_short_date(attempt.time)
        student = [
            attempt.student_id,
            f"u{attempt.student}",
            attempt.first_name,
            "Elm",
            attempt.number,
            date,
            date,
        ]
        for position, item_index in enumerate(quiz.sample_order(is_shuffled and len(rows) > 1), 1):
            for option in "AB":
                state = "Checked" if option == ANSWERS[bool(item_points[item_index])] else "UnChecked"
                row = [*student, "", position, "MC", "", quiz.texts[item_index], "FALSE", 1, option, state]
                rows.append([*row, item_points[item_index], quiz.points[item_index]])
    return rows


def write_kahoot(quiz):
    option_count = quiz.rng.choice([4, 6])
    number, text, answer, *remaining_headers = quiz.translate_headers(
        "Question Number,Question,Answer,Correct Answers,Time,Player,Answer,Correct / Incorrect,Correct,"
        "Incorrect,Score (points),Current Total Score (points),Answer Time (seconds)",
        "Fragenummer,Frage,Antwort,Richtige Antworten,Zeit,Spieler,Antwort,Richtig / Falsch,Richtig,Falsch,"
        "Punkte,Gesamtpunkte,Antwortzeit",
        "Numéro,Question,Réponse,Bonnes réponses,Temps,Joueur,Réponse,Correct / Incorrect,Correct,Incorrect,"
        "Score,Score total,Temps de réponse",
    )
    rows = []
    for attempt in quiz.first_attempts:
        for item_index, score in enumerate(attempt.scores):
            row = [
                f"{item_index + 1} Quiz",
                quiz.texts[item_index],
                "A",
                "B",
                *[""] * (option_count - 2),
                "A",
                20,
            ]
            row += [attempt.first_name, ANSWERS[score], "Correct" if score else "Incorrect", score, 1 - score]
            rows.append([*row, score * quiz.rng.randint(500, 1000), 900, 4])
    quiz.rng.shuffle(rows)
    return [[number, text, *(f"{answer} {n + 1}" for n in range(option_count)), *remaining_headers], *rows]


def write_webwork(quiz):
    has_counts, item_count = quiz.sample_flag(), len(quiz.points)
    labels = quiz.translate_headers(
        "NO OF FIELDS,SET NAME,PROB NUMBER,CLOSE DATE,CLOSE TIME,PROB VALUE,STUDENT ID,STATUS",
        "ANZAHL FELDER,BLATT,AUFGABE,DATUM,UHRZEIT,WERT,MATRIKELNUMMER,STATUS",
        "NB DE CHAMPS,DEVOIR,NO PROB,DATE,HEURE,VALEUR,MATRICULE,STATUT",
    )
    problem_rows = [
        [""] * item_count,
        ["HW1"] * item_count,
        range(1, item_count + 1),
        ["3/12/26"] * item_count,
        ["11:59 PM"] * item_count,
        quiz.points,
    ]
    rows = []
    for index, cells in enumerate(problem_rows):
        groups = ([cell, *[cell if index == 2 else ""] * 2 * has_counts] for cell in cells)
        rows.append(
            [labels[index], *[""] * 4, *flatten(groups), {1: "HW1", 5: sum(quiz.points)}.get(index, "")]
        )
    statuses = [labels[7], *["#corr", "#incorr"] * has_counts] * item_count
    rows.append([labels[6], "login ID", "LAST NAME", "FIRST NAME", "SECTION", *statuses, "total"])
    for attempt in quiz.first_attempts:
        cells = flatten([score, *[score, 1] * has_counts] for score in attempt.scores)
        student = [attempt.student_id, f"u{attempt.student}", "Elm", attempt.first_name, 1]
        rows.append([*student, *cells, sum(quiz.list_points(attempt))])
    return rows


def write_offline_quiz(quiz):
    has_points_row, keys = quiz.sample_flag(), {1: "a/c", 2: "b"}
    *header, question, correct_label = quiz.translate_headers(
        "First name,Last name,ID number,Group,Question,correct",
        "Vorname,Nachname,ID-Nummer,Gruppe,Frage,richtig",
        "Prénom,Nom,Numéro d'identification,Groupe,Question,correct",
    )
    rows = [header + [f" {question} {n + 1}" for n in range(len(quiz.points))]]
    rows += [["", " ", correct_label, group, *[key] * len(quiz.points)] for group, key in keys.items()]
    for attempt in quiz.first_attempts:
        group = quiz.rng.choice(list(keys))
        student = [attempt.first_name, "Elm", attempt.student_id, group]
        rows.append(
            student + [keys[group] if score else quiz.rng.choice(["a", "99"]) for score in attempt.scores]
        )
        rows += [student + quiz.list_points(attempt)] * has_points_row
    return rows
