"""The Q-matrix draft, read options and fit options are stored with a version that is checked on load."""

from sqlalchemy import JSON, column, select, table, update


def test_a_missing_version_is_1_and_a_newer_version_is_refused(client, finished_fit_job, db):
    path = f"/api/assessments/{finished_fit_job['assessment_id']}"
    cases = [
        ("assessments", "tagging", "skills"),
        ("quizzes", "choices", "responses"),
        ("fits", "options", "fits"),
    ]
    for table_name, column_name, endpoint in cases:
        raw_table = table(table_name, column(column_name, JSON))
        expected = client.get(f"{path}/{endpoint}").json()
        stored_value = db.scalar(select(raw_table))
        assert stored_value.pop("version") == 1

        db.execute(update(raw_table).values({column_name: stored_value | {"version": 2}}))
        db.commit()
        response = client.get(f"{path}/{endpoint}")
        assert response.status_code == 422
        assert column_name in response.json()["detail"] and "version 2" in response.json()["detail"]

        db.execute(update(raw_table).values({column_name: stored_value}))
        db.commit()
        assert client.get(f"{path}/{endpoint}").json() == expected
