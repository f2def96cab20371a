"""scikit-survival on untied times, where the conventions agree."""

import numpy as np
import pytest
from sksurv import metrics as peer
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv

from survflow import metrics
from survflow.metrics import Cell, FollowUp

TIMES = np.array([0.2, 0.5, 0.6, 1.0])


@pytest.mark.parametrize("seed", range(3))
def test_scores_match(seed):
    rng = np.random.default_rng(seed)
    rate = np.exp(rng.normal(size=400).round(1))  # risks do tie
    event_time, censoring = rng.exponential(1 / rate), rng.exponential(1.5, 400)
    time, event = np.minimum(event_time, censoring), event_time < censoring
    curves = -np.expm1(-np.outer(rate, TIMES))
    risk, y, cell = curves[:, -1], Surv.from_arrays(event, time), Cell(FollowUp(time, event), 1.0)

    ours = [
        metrics.concordance(time, event, rate),
        metrics.uno_c(cell, rate).value,
        metrics.auc(cell, rate).value,
        metrics.brier(cell, risk).value,
        metrics.integrated_brier(cell, TIMES, curves).value,
    ]
    theirs = [
        peer.concordance_index_censored(event, time, rate)[0],
        peer.concordance_index_ipcw(y, y, rate, tau=1.0)[0],
        peer.cumulative_dynamic_auc(y, y, rate, [1.0])[0][0],
        peer.brier_score(y, y, 1 - risk, [1.0])[1][0],
        peer.integrated_brier_score(y, y, 1 - curves, TIMES),
    ]
    assert ours == pytest.approx(theirs, abs=1e-9)


def test_incidence_matches():
    rng = np.random.default_rng(0)
    time, event = rng.integers(1, 30, 300).astype(float), rng.integers(0, 3, 300)
    at, incidence = cumulative_incidence_competing_risks(event, time)
    for cause in (1, 2):
        assert metrics.aalen_johansen(time, event, at, cause=cause) == pytest.approx(
            incidence[cause], abs=1e-9
        )
