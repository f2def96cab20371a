"""Explanations, against the causes that the simulator knows."""

import uuid

import numpy as np
import pandas as pd
import pytest

from survflow.errors import SurvflowError
from survflow.evaluation.explain import explain

HISTORY = pd.DataFrame(
    [
        (None, "age", 70),
        (None, "sex=male", None),
        (0.0, "LAB//albumin", 42),
        (0.5, "VISIT//clinic", None),
        (1.0, "DX//heart_failure", None),
        (1.0, "DX//other_0000", None),
        (1.0, "never seen in training", None),
        (2.0, "DX//cancer", None),
    ],
    columns=["time", "code", "numeric_value"],
).assign(subject_id="P-17")


def test_importance_finds_the_true_causes_and_their_direction(run):
    table = run.assessment.importance.set_index("code")
    assert set(table.index[:8]) <= set(run.simulation.drivers)
    assert table.importance.filter(like="other_").max() < table.importance["DX//heart_failure"] / 5
    assert table.direction[["age", "DX//heart_failure", "DX//cancer"]].min() > 0.9
    assert table.direction["LAB//albumin"] < -0.9


def test_a_new_diagnosis_is_what_moved_the_risk(run):
    found = explain(run.model, HISTORY, "P-17", at=1.2)
    assert found.changes.code[0] == "DX//heart_failure"
    assert found.changes.effect[0] > 5 * found.changes.effect[1:].abs().max()
    assert found.changes.set_index("code").effect["never seen in training"] == pytest.approx(0, abs=1e-3)
    assert len(found.changes) == 3
    assert found.previous_risk + found.time_effect + found.changes.effect.sum() == pytest.approx(
        found.risk, abs=1e-5
    )


def test_the_trajectory_is_what_predict_says_at_each_visit(run):
    found = explain(run.model, HISTORY, "P-17", horizon=1)
    at = pd.DataFrame({"subject_id": "P-17", "prediction_time": [0, 0.5, 1, 2]})
    expected = run.model.predict(HISTORY, at=at, horizons=[1])
    assert found.trajectory.to_numpy() == pytest.approx(
        expected[["prediction_time", "risk"]].to_numpy(), abs=1e-5
    )
    assert found.previous_risk == pytest.approx(expected.risk[2], abs=1e-5)
    assert found.changes.code.tolist() == ["DX//cancer"]


def test_at_a_first_visit_every_record_is_news(run):
    found = explain(run.model, HISTORY, "P-17", at=0)
    assert set(found.changes.code) == {"age", "sex=male", "LAB//albumin"}
    assert found.time_effect == 0


def test_a_subject_with_no_records_yet_is_explained(run):
    found = explain(run.model, HISTORY.dropna(subset="time").iloc[1:], "P-17", at=0)
    assert found.changes.empty
    assert np.isclose(found.previous_risk, found.risk)


def test_refusals_name_no_patient(run):
    with pytest.raises(SurvflowError, match="not among the 1 subjects") as refusal:
        explain(run.model, HISTORY, "P-18")
    assert "P-1" not in str(refusal.value)
    with pytest.raises(SurvflowError, match="Its causes are 1"):
        explain(run.model, HISTORY, "P-17", cause=2)


def test_a_subject_is_found_by_an_id_of_any_type(run):
    expected = explain(run.model, HISTORY, "P-17").risk
    for given in (uuid.UUID(int=17), 10**20):
        assert explain(run.model, HISTORY.assign(subject_id=given), given).risk == expected
