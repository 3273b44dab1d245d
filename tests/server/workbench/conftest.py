import pytest

import skillsight
from skillsight_server.models import Fit
from skillsight_server.services import results
from tests.support.dina_data import Q_ENTRIES, build_dataset, simulate_dina

# The last item requires both skills, but its Q-matrix row specifies only the first.
MISSPECIFIED_DATASET = build_dataset(
    simulate_dina(600)[0],
    Q_ENTRIES - (Q_ENTRIES * [0, 1]) * (Q_ENTRIES.sum(1).cumsum() == Q_ENTRIES.sum())[:, None],
)


@pytest.fixture
def store_result(db, assessment):
    def store_result(result):
        db.add(
            fit := Fit(assessment_id=assessment.id, options=result.options.model_dump(exclude_defaults=True))
        )
        db.flush()
        results.store_result(db, fit, result)
        db.commit()
        return f"/fits/{fit.id}"

    return store_result


@pytest.fixture
def result():
    return skillsight.fit(MISSPECIFIED_DATASET, model="gdina", engine="em")
