import lightgbm
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import survflow
from survflow.synthetic.simulate import simulate
from survflow.training.blending import blend_weights
from survflow.training.evidence import Prior, Regression, _posterior
from survflow.training.pieces import choose_pieces
from survflow.training.problem import prepare
from survflow.training.search import Search
from survflow.training.settings import ModelSettings
from survflow.training.thinning import needed_copies
from survflow.training.trees import flatten


def test_the_flat_forest_predicts_as_lightgbm_does():
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(size=(600, 3)), rng.integers(3, size=600)]).astype(np.float32)
    target = table[:, 0] * (table[:, 3] - 1) + np.abs(table[:, 1])
    settings = {"verbose": -1, "num_leaves": 6, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(table, target), 20)
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    scores = flatten([trees], stretch=np.arange(3)).scores(table[:, :3], 1)[0]
    np.testing.assert_allclose(
        scores[np.arange(600), table[:, 3].astype(int)], booster.predict(table), atol=1e-5
    )


def test_the_posterior_is_the_gaussian_one():
    rng = np.random.default_rng(0)
    table, variance = rng.normal(size=(30, 4)), rng.random(4)
    outcome = multivariate_normal.rvs(np.zeros(30), random_state=0)
    beta, determined = _posterior(table.T @ table, table.T @ outcome, variance)
    gain = np.diag(variance) @ table.T @ np.linalg.inv(table * variance @ table.T + np.eye(30))
    np.testing.assert_allclose(beta, gain @ outcome, rtol=1e-3)
    np.testing.assert_allclose(determined, np.diag(gain @ table), rtol=1e-3)


def test_screening_keeps_the_codes_that_matter_and_few_others():
    simulation = simulate(subjects=2500, truth_subjects=0)
    design = prepare(simulation.cohort, (0.0, 2.0), (1.0, 3.0), seed=0).design
    kept = {name.rsplit(" (", 1)[0] for name in design.names}
    assert len(design.vocabulary) > 500
    assert len(kept) < 100
    assert len(kept & set(simulation.drivers)) >= 0.75 * len(simulation.drivers)


def test_without_signal_the_held_out_score_shows_none():
    cohort = simulate(subjects=1000, signal=0, truth_subjects=0).cohort
    model = survflow.fit(cohort, landmarks=[0, 2], horizons=[1, 3], trials=3)
    assert "no_signal" in {finding.name for finding in model.card.findings}
    assert model.predict(cohort, at=0, horizons=[3]).risk.std() < 0.06


def test_auto_is_close_to_the_true_risk():
    model = survflow.fit(
        simulate(subjects=2000, truth_subjects=0).cohort, landmarks=[0, 2], horizons=[1, 3], trials=2
    )
    fresh = simulate(subjects=500, seed=5)
    truth = fresh.truth[fresh.truth.landmark == 2].rename(columns={"risk": "true"})
    both = model.predict(fresh.records, at=2).merge(truth, on=["subject_id", "horizon", "cause"])
    spread = both.groupby("horizon").true.var().mean()
    assert np.mean((both.risk - both.true) ** 2) < 0.15 * spread


def test_blending_favours_the_better_member_and_copes_with_one_that_saw_a_single_fold():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.05, 0.95, 20_000)
    happened = rng.random(len(truth)) < truth
    good, flat = (np.where(happened, risk, 1 - risk) for risk in (truth, np.full(len(truth), 0.5)))
    assert blend_weights(np.array([good, flat]), events=10_000)[0] > 0.9
    good[5000:] = np.nan
    weights = blend_weights(np.array([good, flat]), events=10_000)
    assert weights[0] > 0.8
    assert weights.sum() == pytest.approx(1)


def test_a_nearly_constant_term_gets_no_effect_in_a_large_regression():
    rng = np.random.default_rng(0)
    values = np.array([rng.normal(size=200_000), rng.random(200_000) > 3e-4], np.float32)
    counts = rng.poisson(0.5 * np.exp(0.5 * values[0])).astype(np.float32)[:, None]
    regression = Regression(counts, np.ones_like(counts), np.ones(1, np.float32), information=1)
    prior, beta = Prior(np.full(2, 0.03), (np.arange(2),), (0.5,), np.ones((1, 2))), np.zeros(2)
    for _ in range(6):
        beta, _ = regression.step(values, np.zeros(2, bool), beta, prior, rounds=3)
    assert beta[0] == pytest.approx(0.5, abs=0.01)
    assert abs(beta[1]) < 0.2


def test_a_fold_has_pieces_only_of_the_continuous_summaries_that_it_found_relevant():
    rng = np.random.default_rng(0)
    summaries = np.column_stack([rng.normal(size=(500, 3)), rng.integers(2, size=500)])
    pieces, chosen = choose_pieces(summaries, np.array([[1, 0.01, 0.01, 1], [0.01, 1, 0.01, 1]]), each=3)
    assert [piece.column for piece in pieces] == [0, 0, 0, 1, 1, 1]
    assert chosen.tolist() == [[True] * 3 + [False] * 3, [False] * 3 + [True] * 3]


def test_thinning_drops_light_copies_but_none_that_a_rare_cause_needs():
    rng = np.random.default_rng(0)
    owner, weights = np.repeat([0, 1], 5), np.array([0.95, 0.05])
    truth = rng.uniform(0.5, 1.5, (400, 2, 1)) * np.array([[0.3], [0.002]])
    risks = truth * rng.normal(1, 0.2, (10, *truth.shape))
    kept = needed_copies(risks, owner, weights)
    assert kept[:5].all()
    assert kept[5:].sum() < 3
    risks[5:, :, 1] *= rng.lognormal(0, 3, (5, 400, 1)).clip(max=200)
    assert needed_copies(risks, owner, weights).all()


def test_thinning_hardly_moves_the_risks_of_new_subjects(monkeypatch):
    cohort = simulate(subjects=600, irrelevant_codes=5, truth_subjects=0).cohort
    fresh = simulate(subjects=500, irrelevant_codes=5, seed=5, truth_subjects=0).records
    search = Search(cohort, ModelSettings(trials=4), landmarks=[0], horizons=[1, 3])
    search.run()
    thinned = search.model()
    monkeypatch.setattr("survflow.training.thinning.TOLERANCE", -1)
    whole = search.model()

    def size(model):
        return sum(array.size for member in model.blend.members for array in member.arrays().values())

    risk = whole.predict(fresh, at=0).risk
    assert 0 < np.mean((thinned.predict(fresh, at=0).risk - risk) ** 2) < 2e-4 * np.mean(risk * (1 - risk))
    assert size(thinned) < size(whole)


def test_folds_on_several_cores_give_the_same_risks_and_print_nothing(monkeypatch, capfd):
    cohort = simulate(subjects=300, irrelevant_codes=5, truth_subjects=0).cohort
    risks = []
    for cores in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        model = survflow.fit(cohort, landmarks=[0], horizons=[1, 3], trials=3)
        risks.append([trial.score for trial in model.card.trials] + [*model.predict(cohort, at=0).risk])
    assert risks[0] == risks[1]
    assert capfd.readouterr() == ("", "")
