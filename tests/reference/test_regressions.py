"""Unpenalised `linear` models, through `fit`, against scikit-survival and lifelines."""

import numpy as np
import pandas as pd
import pytest
from sksurv.datasets import load_veterans_lung_cancer
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import survflow


def fit(features, outcomes, **options):
    data = pd.concat([features, outcomes.rename(columns={"time": "duration"})], axis=1)
    cohort = survflow.read_cohort(data.rename_axis("subject_id").reset_index())
    return survflow.fit(cohort, encoder="linear", penalty=0, **options)


def assert_same_effects(model, features, theirs):
    """To 1e-3 for a unit of each feature, and for a standard deviation, which is stricter for most."""
    ours = model.coefficients().set_index("feature").coefficient[features.columns]
    assert ((ours - theirs).abs() * features.std().clip(lower=1)).max() < 1e-3


def risks_of_first_rows(model, features, horizons):
    risks = model.predict(features.head(4).rename_axis("subject_id").reset_index(), at=0, horizons=horizons)
    return risks.risk.to_numpy().reshape(4, -1)


def test_cox_is_lifelines(table):
    model, theirs = fit(table.features, table.outcomes, head="cox"), table.lifelines["cox"]
    assert_same_effects(model, table.features, theirs["coefficients"])
    ratios = model.hazard_ratios().set_index("feature").loc[table.features.columns]
    np.testing.assert_allclose(ratios.standard_error, theirs["standard_errors"], rtol=1e-3)
    limits = theirs["coefficients"] + np.outer([-1.96, 0, 1.96], theirs["standard_errors"])
    np.testing.assert_allclose(ratios[["low", "hazard_ratio", "high"]].T, np.exp(limits), rtol=1e-3)


@pytest.mark.parametrize("table", ["whas500", "whas500_by_quarter", "gbsg2"], indirect=True)
@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_is_scikit_survivals(table, ties):
    features, outcomes, horizons = table.features, table.outcomes, table.lifelines["horizons"]
    model = fit(features, outcomes, head="cox", ties=ties, landmarks=[0], horizons=horizons)
    theirs = CoxPHSurvivalAnalysis(ties=ties).fit(features, Surv.from_arrays(outcomes.event, outcomes.time))
    assert_same_effects(model, features, theirs.coef_)
    if ties == "breslow":  # its baseline hazard is Breslow's under either rule
        risks = [1 - survival(horizons) for survival in theirs.predict_survival_function(features.head(4))]
        np.testing.assert_allclose(risks_of_first_rows(model, features, horizons), risks, atol=1e-3)


@pytest.mark.parametrize("distribution", ["weibull", "log_normal", "log_logistic"])
def test_aft_is_lifelines(table, distribution):
    theirs, horizons = table.lifelines[distribution], table.lifelines["horizons"]
    options = {"distribution": distribution, "landmarks": [0], "horizons": horizons}
    model = fit(table.features, table.outcomes, head="aft", **options)
    assert_same_effects(model, table.features, theirs["coefficients"])
    ours = model.coefficients().set_index("feature").coefficient
    assert ours["(intercept)"] == pytest.approx(theirs["intercept"], abs=1e-3)
    assert ours["(log scale)"] == pytest.approx(theirs["log_scale"], abs=1e-3)
    np.testing.assert_allclose(
        risks_of_first_rows(model, table.features, horizons), theirs["risks"], atol=1e-3
    )


def test_text_levels_are_contrasts_with_the_first_by_name():
    features, outcome = load_veterans_lung_cancer()
    outcomes = pd.DataFrame({"time": outcome["Survival_in_days"], "event": outcome["Status"].astype(int)})
    features = features[["Celltype", "Treatment", "Karnofsky_score"]].astype(
        {"Celltype": str, "Treatment": str}
    )
    dummies = pd.get_dummies(features, prefix_sep="=", drop_first=True, dtype=float)
    theirs = CoxPHSurvivalAnalysis(ties="efron").fit(dummies, outcome)
    assert_same_effects(fit(features, outcomes, head="cox"), dummies, theirs.coef_)


@pytest.mark.parametrize("table", ["whas500"], indirect=True)
def test_each_cause_has_its_own_cox_model(table):
    features, outcomes = table.features, table.outcomes
    causes = outcomes.assign(event=outcomes.event * (1 + outcomes.index % 2))
    ours = fit(features, causes, head="cox").coefficients().pivot(index="feature", columns="cause")
    for cause in (1, 2):
        outcome = Surv.from_arrays(causes.event == cause, causes.time)
        theirs = CoxPHSurvivalAnalysis(ties="efron").fit(features, outcome).coef_
        np.testing.assert_allclose(ours.coefficient[cause][features.columns], theirs, atol=1e-3)
