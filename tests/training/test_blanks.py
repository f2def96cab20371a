"""What a blank in a text column counts as."""

import numpy as np
import pandas as pd
import pytest

import survflow

LINEAR = {"encoder": "linear", "head": "logistic_hazard"}


def fitted(levels, rates, **settings):
    rng = np.random.default_rng(0)
    time = rng.exponential(1 / np.array(rates))
    table = pd.DataFrame({"stage": levels, "age": rng.normal(60, 9, len(time)), "duration": time.clip(max=9)})
    cohort = survflow.read_cohort(table.assign(event=1 * (time < 9), subject_id=table.index))
    return survflow.fit(cohort, landmarks=[0], horizons=[2], **settings)


def risks(model, levels):
    table = pd.DataFrame({"subject_id": range(len(levels)), "stage": levels, "age": 60.0})
    return model.predict(table).risk.tolist()


@pytest.mark.parametrize("settings", [{"trials": 3}, LINEAR])
@pytest.mark.parametrize("rare", [["advanced"] * 100, ["advanced", "beyond"] * 50])
def test_a_blank_that_training_never_had_counts_as_the_commonest_level(rare, settings, tmp_path):
    model = fitted(["early"] * 500 + rare, [0.1] * 500 + [1.0] * 100, **settings)
    model.save(tmp_path / "model")
    early, advanced, blank, unknown = risks(
        survflow.load_model(tmp_path / "model"), ["early", "advanced", None, "erly"]
    )
    assert advanced > 3 * early
    assert [blank, unknown] == pytest.approx([early, early], abs=1e-6)


@pytest.mark.parametrize(
    ("levels", "blanks"), [(["early", "late"] * 270, 60), (["early"] * 585, 15)], ids=["many", "lone level"]
)
def test_blanks_that_training_can_learn_from_keep_their_own_risk(levels, blanks):
    model = fitted(levels + [None] * blanks, [0.1] * len(levels) + [1.0] * blanks, **LINEAR)
    early, blank = risks(model, ["early", None])
    assert blank > 3 * early


def test_several_levels_at_once_do_not_hide_the_subjects_who_have_none():
    rng = np.random.default_rng(0)
    holders = {"dx=a": range(300), "dx=b": range(150, 400), "dx=c": range(100, 350), "visit": range(600)}
    rows = [(subject, 0.0, code) for code, subjects in holders.items() for subject in subjects]
    records = pd.DataFrame(rows, columns=["subject_id", "time", "code"])
    time = rng.exponential(np.repeat([1, 10], 300))
    outcomes = pd.DataFrame({"subject_id": range(600), "time": time.clip(max=9), "event": 1 * (time < 9)})
    cohort = survflow.read_cohort(records, outcomes)
    risk = survflow.fit(cohort, landmarks=[0], horizons=[2], **LINEAR).predict(records, at=0).risk
    assert risk.iloc[0] > 3 * risk.iloc[-1]
