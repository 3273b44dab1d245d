import pytest
from sqlalchemy import func, select

from skillsight import InputError
from skillsight.progress import ignore_progress
from skillsight_server.models import UserTeam
from skillsight_server.queue import claims, enqueueing
from skillsight_server.queue.enqueueing import JobSpec
from skillsight_worker import execution


def count_stored_rows(db):
    return db.scalar(select(func.count(UserTeam.id)))


def test_job_transitions_from_queued_to_done_with_outcome(client, enqueue_job, run_jobs, db):
    job = enqueue_job("compute_square", operand=7)
    assert client.get(f"/api/jobs/{job.id}").json()["state"] == "queued"
    run_jobs()
    [status] = client.get("/api/jobs").json()
    assert (status["state"], status["outcome"], count_stored_rows(db)) == ("done", {"value": 49}, 1)


def test_input_error_fails_job_with_message_and_stores_no_rows(enqueue_job, run_jobs, db):
    job = enqueue_job("raise_input_error", operand=1)
    run_jobs()
    db.refresh(job)
    assert (job.state, job.error, count_stored_rows(db)) == ("failed", "Row 3 has no id.", 0)


def test_unexpected_exception_is_logged_without_its_message(enqueue_job, run_jobs, db, caplog):
    job = enqueue_job("raise_key_error", student="Quill")
    run_jobs()
    db.refresh(job)
    assert job.id in job.error and job.id in caplog.text
    assert caplog.text.strip().endswith("KeyError") and "Quill" not in caplog.text + job.error


def test_cancelled_job_stores_no_rows_when_execution_completes(client, enqueue_job, db, database):
    job = enqueue_job("compute_square", operand=2)
    claim = claims.claim_next_job(db, "quick")
    assert client.post(f"/api/jobs/{job.id}/cancel").json()["state"] == "cancelled"
    execution.execute_job(database, claim, ignore_progress)
    assert count_stored_rows(db) == 0


def test_only_latest_claim_stores_result_and_only_once(enqueue_job, db, database):
    enqueue_job("compute_square", operand=2)
    first_claim = claims.claim_next_job(db, "quick")
    assert claims.claim_next_job(db, "quick") is None
    claims.retry_or_fail_jobs(db, first_claim.validity_condition)
    second_claim = claims.claim_next_job(db, "quick")
    execution.execute_job(database, first_claim, ignore_progress)
    assert count_stored_rows(db) == 0
    execution.execute_job(database, second_claim, ignore_progress)
    execution.execute_job(database, second_claim, ignore_progress)
    assert count_stored_rows(db) == 1


def test_job_fails_after_three_worker_crashes(enqueue_job, db):
    job = enqueue_job("compute_square", operand=2)
    while claim := claims.claim_next_job(db, "quick"):
        claims.retry_or_fail_jobs(db, claim.validity_condition)
    db.refresh(job)
    assert (job.state, job.claim) == ("failed", 3)


def test_parent_job_runs_last_and_receives_child_outcomes(enqueue_job, run_jobs, db):
    job = enqueue_job(
        "collect_values",
        children=[
            JobSpec("compute_square", {"operand": 2}),
            JobSpec("raise_input_error", {"operand": 0}),
            JobSpec("compute_square", {"operand": 3}),
        ],
    )
    run_jobs()
    db.refresh(job)
    assert job.outcome == {"values": [4, None, 9]}


def test_canceling_parent_job_cancels_its_children(client, enqueue_job, run_jobs, db):
    job = enqueue_job("collect_values", children=[JobSpec("compute_square", {"operand": 2})])
    client.post(f"/api/jobs/{job.id}/cancel")
    run_jobs()
    assert count_stored_rows(db) == 0


def test_jobs_are_claimed_round_robin_by_user(enqueue_job, sign_in, db):
    first_user_job_ids = [enqueue_job("compute_square", operand=n).id for n in range(3)]
    second_user_job_id = enqueue_job("compute_square", user=sign_in("bo").user, operand=1).id
    assert [claims.claim_next_job(db, "quick").job_id for _ in range(4)] == [
        first_user_job_ids[0],
        second_user_job_id,
        *first_user_job_ids[1:],
    ]


def test_job_moves_to_long_queue_only_when_another_exceeds_max_queue_wait(enqueue_job, db):
    job = enqueue_job("compute_square", operand=1)
    claim = claims.claim_next_job(db, "quick")
    claims.move_to_long_queue(db, claim)
    assert claims.send_heartbeat(db, claim, "", 0)
    enqueue_job("compute_square", operand=2).created_at -= 2 * claims.MAX_QUEUE_WAIT
    db.commit()
    claims.move_to_long_queue(db, claim)
    assert claims.claim_next_job(db, "long").job_id == job.id


@pytest.mark.settings(jobs_per_user=2)
def test_enqueue_raises_when_user_exceeds_jobs_per_user(enqueue_job, sign_in, db):
    first_job = enqueue_job("compute_square", operand=1)
    enqueue_job("compute_square", operand=2)
    with pytest.raises(InputError, match="already have 2 jobs"):
        enqueue_job("compute_square", operand=3)
    db.rollback()
    enqueue_job("compute_square", user=sign_in("bo").user, operand=1)
    enqueueing.cancel_job(db, first_job)
    assert enqueue_job("compute_square", operand=3).state == "queued"


@pytest.mark.settings(job_seconds=600, job_memory_mb=1000)
@pytest.mark.parametrize(
    ("cost", "reason"), [({"seconds": 3600}, "60 minutes"), ({"memory": 2 << 30}, "2,048 MB")]
)
def test_enqueue_raises_when_cost_exceeds_time_or_memory_limit(enqueue_job, cost, reason):
    with pytest.raises(InputError, match=reason):
        enqueue_job("compute_square", **cost)


def test_job_of_another_user_returns_404_and_is_not_listed(enqueue_job, sign_in):
    job, other_client = enqueue_job("compute_square", operand=1), sign_in("bo")
    assert other_client.get(f"/api/jobs/{job.id}").status_code == 404
    assert other_client.post(f"/api/jobs/{job.id}/cancel").status_code == 404
    assert other_client.get("/api/jobs").json() == []
