"""R's `survival` on tied data, where scikit-survival's conventions differ. r_survival.R gives the answers."""

import json
from pathlib import Path

import numpy as np
import pytest

from survflow import metrics
from survflow.metrics import Cell, FollowUp

R = json.loads(Path(__file__).with_name("r_survival.json").read_text())
TIME, EVENT, RISK = (np.array(R[name]) for name in ("time", "event", "risk"))


def same(name):
    return pytest.approx(R[name], abs=1e-9)


def test_concordances_and_a_standard_error():
    cell = Cell(FollowUp(TIME, EVENT == 1), R["horizon"])
    assert metrics.concordance(TIME, EVENT == 1, RISK) == same("harrell")
    assert metrics.harrell_c(cell, RISK).value == same("harrell_cut")
    assert metrics.harrell_c(cell, RISK).standard_error == same("harrell_cut_error")
    assert metrics.uno_c(cell, RISK).value == same("uno")


def test_weighted_scores_with_competing_causes():
    cell = Cell(FollowUp(TIME, EVENT), R["horizon"])
    assert metrics.aalen_johansen(TIME, EVENT, [R["horizon"]])[0] == same("incidence")
    assert metrics.observed_risk(cell).value == same("incidence")
    assert metrics.observed_risk(cell).standard_error == same("incidence_error")
    assert metrics.brier(cell, RISK).value == same("brier")
    assert metrics.auc(cell, RISK).value == same("auc")
    assert metrics.calibration_slope(cell, RISK).value == same("slope")


def test_an_event_comes_before_a_censoring_at_the_same_time():
    follow_up = FollowUp([11, 11, 26, 89, 128, 299, 300], [1, 0, 0, 1, 0, 1, 0])
    risk = np.array([-0.02, 1.20, -0.56, -1.33, -0.81, 1.02, -1.29])
    # The event at 11 wins 4 of 6 pairs; that at 89 wins none of 3, which weigh 1 / (2/3)².
    assert metrics.uno_c(Cell(follow_up, 298), risk).value == pytest.approx(4 / (6 + 3 * 9 / 4), abs=1e-12)
    assert metrics.uno_c(Cell(follow_up, 298), risk).value == pytest.approx(0.3137255, abs=1e-7)
