import numpy as np
import pandas as pd
import pytest

from survflow import SurvflowError
from survflow.monitoring.drift import measure_drift
from survflow.monitoring.profile import make_profile
from survflow.synthetic.simulate import simulate


def sample(subjects, seed):
    simulation = simulate(subjects=subjects, seed=seed, landmarks=[0], horizons=[1], truth_paths=4)
    return simulation.records.astype({"code": str}), simulation.truth


@pytest.fixture(scope="module")
def reference():
    records, risks = sample(2000, seed=0)
    known = set(records.code)
    return make_profile(records, risks, known), known


@pytest.fixture(scope="module")
def new():
    return sample(600, seed=1)


def alarms(reference, records, risks):
    return measure_drift(reference[0], records, risks, reference[1]).alarms


@pytest.mark.parametrize("subjects", [20, 100, 1000])
def test_the_same_population_raises_no_alarm(reference, subjects):
    assert [alarms(reference, *sample(subjects, seed)) for seed in range(1, 6)] == [[]] * 5


def test_a_change_of_unit_is_named(reference, new):
    records, risks = new
    months = records.numeric_value.mask(records.code == "age", records.numeric_value * 12)
    [alarm] = alarms(reference, records.assign(numeric_value=months), risks)
    assert alarm.startswith("The value of age has shifted")


def test_a_new_coding_system_shows_as_unknown_and_missing_codes(reference, new):
    records, risks = new
    common = records.code.value_counts().index[:5]
    found = " ".join(
        alarms(reference, records.replace({"code": {code: f"new {code}" for code in common}}), risks)
    )
    assert "The mix of codes has shifted" in found
    assert "codes that the model does not know" in found
    assert f"The code {common[0]} no longer appears" in found


def test_higher_risks_are_named(reference, new):
    records, risks = new
    [alarm] = alarms(reference, records, risks.assign(risk=np.sqrt(risks.risk)))
    assert alarm.startswith("The risk of cause 1 has shifted")


def test_the_index_matches_a_hand_worked_case():
    def table(low, high):
        return pd.DataFrame(
            {"subject_id": range(low + high), "time": 0.0, "code": "x", "cause": 1, "risk": 0.5}
        ).assign(numeric_value=np.repeat([0.0, 1.0], [low, high]))

    before, now = table(50_000, 50_000), table(20_000, 80_000)
    shift = measure_drift(make_profile(before, before, {"x"}), now, now, {"x"}).shifts[0]
    assert shift.index == pytest.approx(0.3 * np.log(0.5 / 0.2) + 0.3 * np.log(0.8 / 0.5), rel=1e-3)


def test_a_profile_holds_no_rare_code_and_no_exact_value(new):
    records, risks = new
    rare = pd.DataFrame({"subject_id": range(10), "time": 0.0, "code": "rare"})
    constant = pd.DataFrame(
        {"subject_id": range(600), "time": 0.0, "code": "same", "numeric_value": 98765.4321}
    )
    records = pd.concat([records, rare, constant])
    text = make_profile(records, risks, set(records.code)).model_dump_json()
    assert '"same"' in text
    assert '"rare"' not in text
    assert "98765" not in text


def test_a_handful_of_subjects_is_refused(reference):
    with pytest.raises(SurvflowError, match="at least 11"):
        alarms(reference, *sample(5, seed=1))
