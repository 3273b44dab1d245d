"""Results round-trip through `save`, pickle and deepcopy, and reject a dataset with different rows."""

import copy
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import skillsight
from skillsight.serialization.dataset import deserialize_dataset

RELEASE_ARCHIVES = Path(__file__).parents[1] / "fixtures/v0.1.0/archives"


def test_a_saved_pickled_or_copied_result_is_equal(result, tmp_path):
    result.save(tmp_path / "fit.skillsight")
    loaded_result = skillsight.load_result(tmp_path / "fit.skillsight")

    for restored_result in (loaded_result, pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert type(restored_result) is type(result)
        assert restored_result.to_dict() == result.to_dict()
        assert not np.shares_memory(restored_result.data.scores, result.data.scores)


def test_a_loaded_result_keeps_its_draws_and_can_be_analysed(results, tmp_path):
    result = results["higher-order"]
    result.save(tmp_path / "fit")
    loaded_result = skillsight.load_result(str(tmp_path / "fit"))
    assert np.array_equal(loaded_result.predict(), result.predict())
    assert loaded_result.to_frame("draws").equals(result.to_frame("draws"))
    assert skillsight.analyse("m2", loaded_result).to_dict() == skillsight.analyse("m2", result).to_dict()


def test_other_public_objects_pickle(results, evaluation):
    result = results["transition"]
    simulation = skillsight.simulate(result)
    for value in (result.data, result.calibration, result.summary(), result.current, evaluation, simulation):
        assert repr(pickle.loads(pickle.dumps(value))) == repr(copy.deepcopy(value)) == repr(value)


def test_from_bytes_refuses_any_other_rows(results):
    result = results["em"]
    data = result.data
    content = result.to_bytes()
    for other_data in (
        data.take(np.arange(len(data))[::-1]),
        data.take(np.arange(len(data) - 1)),
        replace(data, students=data.students[::-1]),
        replace(data, scores=data.scores[::-1]),
        skillsight.load(data.to_frame("responses"), data.q.to_frame().iloc[:, [0, 2, 1]]),
        replace(data, roster={"school": data.roster["school"][::-1]}),
    ):
        with pytest.raises(skillsight.InputError, match="not those of the result"):
            skillsight.Result.from_bytes(content, other_data)


def test_a_result_opens_with_its_own_data_after_a_deletion(results):
    subset_result = results["transition"].drop_rows([0, 1, 2])
    assert (
        skillsight.Result.from_bytes(subset_result.to_bytes(), subset_result.data).to_dict()
        == subset_result.to_dict()
    )


def test_release_archive_is_aligned_with_reordered_rows():
    data = deserialize_dataset((RELEASE_ARCHIVES / "dataset.npz").read_bytes())
    content = (RELEASE_ARCHIVES / "result.npz").read_bytes()
    stored_result = skillsight.Result.from_bytes(content, data, is_stored_together=True)
    reordered_result = skillsight.Result.from_bytes(content, data.take(np.arange(len(data))[::-1]))
    np.testing.assert_allclose(
        reordered_result.diagnosis.mastery[::-1], stored_result.diagnosis.mastery, atol=1e-9
    )


def test_load_result_refuses_other_files(results, tmp_path):
    path = tmp_path / "fit"
    with pytest.raises(skillsight.InputError, match="cannot be opened"):
        skillsight.load_result(path)
    results["em"].save(path)
    content = path.read_bytes()
    corrupt_content = content[:900] + bytes(50) + content[950:]
    for invalid_content in (
        b"",
        b"a,b",
        content[:-99],
        corrupt_content,
        results["em"].to_bytes(),
        pickle.dumps({}),
    ):
        path.write_bytes(invalid_content)
        with pytest.raises(skillsight.InputError, match="not a saved Skillsight result"):
            skillsight.load_result(path)
