from skillsight_server.queue import enqueueing


def test_admin_status_lists_queue_and_storage_and_admin_can_cancel_job(
    admin, client, assessment, enqueue_job, db
):
    job = enqueueing.enqueue_job(
        db, db.merge(client.user), "compute_square", assessment, files={"upload": bytes(5000)}
    )
    db.commit()
    status = admin.get("/api/admin/status").json()
    assert [(queued_job["id"], queued_job["owner"]["email"]) for queued_job in status["queue"]] == [
        (job.id, client.user.email)
    ]
    assert [(usage["assessments"], usage["size"]) for usage in status["storage"]] == [(1, 5000)]
    page = admin.post(f"/admin/jobs/{job.id}/cancel").text
    assert "Nothing is waiting" in page and "No worker is taking quick jobs" in page
    assert client.get(f"/api/jobs/{job.id}").json()["state"] == "cancelled"


def test_ready_endpoint_reports_database_and_worker_status(anonymous_client):
    assert anonymous_client.get("/ready").json() == {
        "database": True,
        "broker": None,
        "disk_full": False,
        "workers": 0,
    }
