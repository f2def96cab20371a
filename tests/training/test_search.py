import numpy as np
import pandas as pd
import pytest
import torch

import survflow
from survflow.training.search import Search, Study
from survflow.training.settings import ModelSettings

SETTINGS = {
    "auto": ModelSettings(trials=4),
    "named": ModelSettings(encoder=("linear", "mlp"), trials=6, hyperparameters={"epochs": 2}),
}


def search(cohort, settings, study=None):
    return Search(cohort, settings, landmarks=[0, 2], horizons=[1, 3], study=study)


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_search_killed_within_a_trial_resumes_to_the_unbroken_result(cohort, tmp_path, kind):
    settings, study = SETTINGS[kind], Study("study", tmp_path)
    unbroken = search(cohort, settings)
    unbroken.run()

    first = search(cohort, settings.model_copy(update={"trials": 2}), study)
    first.run()
    first.store.study.ask()  # left running, as a killed process leaves it
    resumed, ran = search(cohort, settings, study), []
    resumed.run(ran.append)

    assert len(ran) == settings.trials - 2
    assert [trial.score for trial in resumed.trials()] == [trial.score for trial in unbroken.trials()]
    pd.testing.assert_frame_equal(resumed.model().predict(cohort), unbroken.model().predict(cohort))


def test_a_study_refuses_other_data(cohort, tmp_path):
    settings, study = ModelSettings(trials=1), Study("study", tmp_path)
    search(cohort, settings, study).run()
    with pytest.raises(survflow.SurvflowError, match="other data"):
        search(cohort.subset(range(200)), settings, study).run()


def test_seeds_differ_and_the_callers_random_numbers_are_left_alone(cohort):
    state = torch.get_rng_state()
    one, other = (survflow.fit(cohort, encoder="mlp", trials=1, epochs=2, seed=seed) for seed in (0, 1))
    assert not np.allclose(one.predict(cohort).risk, other.predict(cohort).risk)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_budget_too_small_for_anything_still_gives_a_model(cohort):
    model = survflow.fit(cohort, budget=1e-3)
    assert len(model.card.trials) == 1
    assert model.predict(cohort).risk.std() > 0.05


def test_poor_trials_are_pruned(cohort):
    model = survflow.fit(cohort, encoder="mlp", trials=10, epochs=8, patience=8, width=8)
    assert "pruned" in {trial.state for trial in model.card.trials}
    assert max(model.card.trials, key=lambda trial: trial.weight).score == pytest.approx(model.card.score)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "gru"}, "encoder: .*'lstm'"),
        ({"encoder": "mlp", "widht": 8}, "widht"),
        ({"width": 8}, "need an encoder or a head"),
        ({"budget": -1}, "budget"),
        ({"horizons": [0]}, "above 0"),
        ({"horizons": [1000]}, "up to"),
        ({"landmarks": [1000]}, "No subject is at risk"),
    ],
)
def test_bad_options_are_refused_by_name(cohort, options, message):
    with pytest.raises(survflow.SurvflowError, match=message):
        survflow.fit(cohort, **options)


def test_a_cohort_too_large_for_its_budget_is_sampled_and_says_so(cohort, monkeypatch):
    monkeypatch.setattr("survflow.training.search.RECORDS_A_SECOND", len(cohort.records) / 30)
    card = survflow.fit(cohort, budget=10, trials=1).card
    assert card.subjects == 125
    assert "sampled" in {finding.name for finding in card.findings}


def test_a_sampled_study_is_extended_on_the_same_subjects(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("survflow.training.search.RECORDS_A_SECOND", len(cohort.records) / 30)
    search(cohort, ModelSettings(budget=10, trials=1), Study("study", tmp_path)).run()
    extended = search(cohort, ModelSettings(budget=100, trials=2), Study("study", tmp_path))
    extended.run()
    assert (len(extended.trials()), extended.model().card.subjects) == (2, 125)


def test_auto_counts_in_visits_too(cohort):
    model = survflow.fit(cohort, clock="visits", landmarks=[3], trials=3)
    outcomes = model.on_clock(cohort).outcomes.query("entry <= 3 < time")
    observed = ((outcomes.time == 4) & (outcomes.event > 0)).mean()
    risks = model.predict(cohort, at=3)
    assert risks.risk[risks.subject_id.isin(outcomes.subject_id)].mean() == pytest.approx(observed, abs=0.05)
