"""The losses against pycox, lifelines and SciPy, all in double precision."""

import numpy as np
import pytest
import torch
from scipy import stats
from torch.nn.functional import softplus

from survflow import losses

DISTRIBUTIONS = ["weibull", "log_normal", "log_logistic"]


def close(ours, theirs, tolerance=1e-8):
    np.testing.assert_allclose(np.asarray(ours), theirs, rtol=tolerance, atol=tolerance)


@pytest.fixture
def tensors(pycox):
    """Logits (subjects, 2 causes, intervals); each subject's interval, the share of it lived, and cause."""
    return [torch.tensor(np.array(values)) for values in pycox["inputs"].values()]


def targets_at(time, cause, causes):
    edges = torch.arange(6, dtype=torch.float64)
    return losses.interval_targets(time.double(), cause.clamp(max=causes), edges, causes=causes)


def test_logistic_hazard_is_pycoxs(pycox, tensors):
    logits, interval, _, cause = tensors
    ours = losses.logistic_hazard_loss(logits[:, :1], targets_at(interval + 1, cause, 1))
    close(ours, pycox["losses"]["logistic_hazard"])


def test_the_visit_hazard_loss_is_pycoxs(pycox, tensors):
    logits, interval, _, cause = tensors
    mask = torch.arange(5) <= interval[:, None]
    ours = losses.DiscreteTimeSurvivalLoss()(logits[:, 0].sigmoid(), interval, cause > 0, mask)
    close(ours, np.mean(pycox["losses"]["logistic_hazard"]))


def test_piecewise_exponential_is_pycoxs(pycox, tensors):
    logits, interval, fraction, cause = tensors
    log_hazard = softplus(logits[:, :1]).log()  # pycox's link
    ours = losses.piecewise_exponential_loss(log_hazard, targets_at(interval + fraction, cause, 1))
    close(ours, pycox["losses"]["piecewise_exponential"])


@pytest.mark.parametrize(("causes", "suffix"), [(1, ""), (2, "_causes")])
def test_deephit_is_pycoxs(pycox, tensors, causes, suffix):
    logits, interval, _, cause = tensors
    arguments = (logits[:, :causes], targets_at(interval + 1, cause, causes))
    close(losses.deephit_likelihood_loss(*arguments), pycox["losses"][f"deephit_likelihood{suffix}"])
    ranking = losses.deephit_ranking_loss(*arguments, sigma=pycox["sigma"])
    close(ranking, pycox["losses"][f"deephit_ranking{suffix}"])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_without_ties_is_pycoxs(pycox, tensors, ties):
    logits, interval, fraction, cause = tensors
    ours = losses.cox_loss(logits[:, 0, 0], interval + fraction, cause.clamp(max=1), ties=ties)
    close(ours / (cause > 0).sum(), pycox["losses"]["cox"])


def columns(table):
    return {name: torch.tensor(column.to_numpy()) for name, column in table.outcomes.items()}


def test_cox_with_ties_and_delayed_entry_is_lifelines(table):
    fit = table.lifelines["cox"]
    score = torch.tensor(table.features.to_numpy() @ fit["coefficients"])
    close(-losses.cox_loss(score, **columns(table)), fit["log_likelihood"])


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_aft_with_ties_and_delayed_entry_is_lifelines(table, distribution):
    fit = table.lifelines[distribution]
    location = torch.tensor(fit["intercept"] + table.features.to_numpy() @ fit["coefficients"])
    log_scale = torch.tensor(fit["log_scale"], dtype=torch.float64)
    ours = losses.aft_loss(location, log_scale, **columns(table), distribution=distribution)
    close(-ours.sum(), fit["log_likelihood"])


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_the_hazard_form_and_the_density_form_agree(distribution):
    """The cumulative hazard is integrated numerically here, so that the two sides share no formula for it."""
    location, scale = 0.4, 0.5
    theirs = {
        "weibull": stats.weibull_min(1 / scale, scale=np.exp(location)),
        "log_normal": stats.lognorm(scale, scale=np.exp(location)),
        "log_logistic": stats.fisk(1 / scale, scale=np.exp(location)),
    }[distribution]
    time, observed = torch.tensor([0.3, 0.3, 1.5, 1.5, 4.0, 4.0]).double(), torch.tensor([1, 0] * 3)

    def at(function, time):
        return function(*torch.tensor(np.array([location, np.log(scale)])), time, distribution)

    grid = time[:, None] * torch.linspace(1e-9, 1, 20_001).double()
    cumulative = torch.trapezoid(at(losses.aft_log_hazard, grid).exp(), grid)
    hazard_form = losses.hazard_form_loss(at(losses.aft_log_hazard, time), cumulative, observed)
    density_form = losses.density_form_loss(
        at(losses.aft_log_density, time), at(losses.aft_log_survival, time), observed
    )
    close(density_form, -np.where(observed, theirs.logpdf(time), theirs.logsf(time)))
    close(hazard_form, density_form, 1e-6)


def test_an_exponential_is_the_same_piecewise_and_as_a_weibull(tensors):
    logits, interval, fraction, cause = tensors
    log_rate, time, entry = logits[:, :, 0], interval + fraction, interval * fraction
    targets = losses.interval_targets(time, cause, torch.arange(6).double(), entry=entry, causes=2)
    piecewise = losses.piecewise_exponential_loss(log_rate[..., None].expand_as(logits), targets)
    close(piecewise, losses.aft_loss(-log_rate, torch.zeros(2).double(), time, cause, entry=entry))
