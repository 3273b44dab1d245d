import itertools

import pytest

from skillsight import InputError, resources
from skillsight_server.settings import Settings


@pytest.mark.parametrize("limit_mb", [1000, 4096, 65536])
def test_default_slot_limits_together_fit_the_memory_limit(monkeypatch, limit_mb):
    monkeypatch.setattr(resources, "get_memory_limit", lambda: limit_mb << 20)
    for quick_slots, long_slots, worker_count in itertools.product([0, 1, 4], [0, 1, 3], [1, 2]):
        if quick_slots or long_slots:
            settings = Settings(
                quick_slots=quick_slots, long_slots=long_slots, workers_per_machine=worker_count
            )
            total_mb = worker_count * sum(map(settings.get_slot_memory_mb, settings.slot_queue_names))
            assert 0.74 * limit_mb < total_mb <= 0.75 * limit_mb
            settings.check_worker_memory()


def test_a_worker_rejects_a_job_memory_limit_that_does_not_fit(monkeypatch):
    monkeypatch.setattr(resources, "get_memory_limit", lambda: 16384 << 20)
    assert list(map(Settings().get_slot_memory_mb, ["quick", "long"])) == [3072, 9216]
    Settings(job_memory_mb=12000).check_worker_memory()
    with pytest.raises(InputError, match=r"JOB_MEMORY_MB=12000.* but it has 16,384 MB"):
        Settings(job_memory_mb=12000, long_slots=2).check_worker_memory()


def test_an_invalid_slot_count_is_reported_instead_of_the_derived_memory_limit():
    with pytest.raises(InputError, match="SKILLSIGHT_LONG_SLOTS"):
        Settings.from_environment(long_slots="many")
    with pytest.raises(InputError, match="needs a slot"):
        Settings.from_environment(long_slots=0, quick_slots=0)
