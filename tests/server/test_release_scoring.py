"""The scoring rules of fits stored by version 0.1.0 are recovered from their quizzes."""

from skillsight_server.models import Fit
from skillsight_server.services.assessments.marking_recovery import recover_markings
from tests.fixtures import RELEASE_IDS, upgrade_release_database


def test_every_release_fit_recovers_its_scoring_rules(create_database):
    database = create_database("sqlite")
    upgrade_release_database(database)
    with database.open_session() as db:
        scoring_rules = {
            name: recover_markings(db, db.get_one(Fit, fit_id))
            for name, fit_id in RELEASE_IDS["fits"].items()
        }
    assert [name for name, recovered_rules in scoring_rules.items() if recovered_rules is None] == ["scored"]
    assert all(item.key for item in scoring_rules["letters"][0].items.values())
    assert {item.maximum for item in scoring_rules["points"][0].items.values()} == {2}
    assert len(scoring_rules["later_quiz"]) == 2
