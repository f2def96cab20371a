import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from survflow.evaluation.compare import paired_difference
from survflow.tracking.gate import decide, miscalibration, subgroup_failures
from survflow.tracking.settings import PairedTest, PromotionSettings

SETTINGS = PromotionSettings()


def result(gain, z, subjects=1000, fingerprint="data"):
    return PairedTest(
        brier=0.2 * (1 - gain),
        brier_to_beat=0.2,
        standard_error=abs(0.2 * gain / z),
        subjects=subjects,
        fingerprint=fingerprint,
    )


def simulated_test(rng, challenger_noise, champion_noise, subjects=400):
    """Two models that each see the true risk through their own noise, on one censored test set."""
    rate = np.exp(rng.normal(-0.7, 1, subjects))
    event, censoring = rng.exponential(1 / rate), rng.exponential(4, subjects)
    outcomes = pd.DataFrame(
        {
            "subject_id": range(subjects),
            "time": np.minimum(event, censoring),
            "event": (event <= censoring) * 1,
        }
    )
    truth = logit((1 - np.exp(-rate)).clip(max=0.999))
    first, second = (
        outcomes[["subject_id"]].assign(
            prediction_time=0.0,
            landmark=0.0,
            horizon=1.0,
            cause=1,
            risk=expit(truth + rng.normal(0, noise, subjects)),
        )
        for noise in (challenger_noise, champion_noise)
    )
    brier = paired_difference(first, second, outcomes).overall.loc["brier"]
    return PairedTest(
        brier=brier["first"],
        brier_to_beat=brier["second"],
        standard_error=brier["standard_error"],
        subjects=subjects,
        fingerprint="data",
    )


def test_equally_good_models_are_seldom_promoted_and_better_ones_are():
    rng = np.random.default_rng(0)
    equal = [decide(2, 1, simulated_test(rng, 0.7, 0.7), SETTINGS) for _ in range(200)]
    better = [decide(2, 1, simulated_test(rng, 0.2, 1.5), SETTINGS) for _ in range(20)]
    assert (
        np.mean([decision.test.gain > SETTINGS.minimum_gain for decision in equal]) > 0.3
    )  # luck is on offer
    assert np.mean([decision.promoted for decision in equal]) <= 0.05
    assert np.mean([decision.promoted for decision in better]) >= 0.9


def test_a_month_of_nightly_retries_does_not_add_up_to_a_lucky_promotion():
    rng, lucky, naive = np.random.default_rng(0), 0, 0
    for _ in range(400):
        history = []
        for night, z in enumerate(rng.normal(size=30)):
            test = result(0.02 * z, z, subjects=1000 + night, fingerprint=f"night {night}")
            history.append(decide(night + 2, 1, test, SETTINGS, history=history))
        lucky += any(decision.promoted for decision in history)
        naive += any(decision.p_value < SETTINGS.alpha for decision in history)
    assert history[-1].test_set_uses == 30
    assert naive / 400 > 0.7
    assert lucky / 400 <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)


def test_asking_again_is_no_new_use_and_a_doubled_test_set_is_a_new_one():
    first = decide(2, 1, result(0.02, 1), SETTINGS)
    assert decide(2, 1, result(0.02, 1), SETTINGS, history=[first]) == first
    assert decide(3, 1, result(0.02, 1, subjects=1999), SETTINGS, history=[first]).test_set_uses == 2
    assert decide(3, 1, result(0.02, 1, subjects=2000), SETTINGS, history=[first]).test_set_uses == 1


@pytest.mark.parametrize(
    ("champion", "test", "options", "promoted"),
    [
        (1, result(0.05, 3), {}, True),
        (1, result(0.005, 9), {}, False),  # certain, but too small
        (1, result(0.05, 1.9), {}, False),
        (1, result(-0.05, 3), {}, False),
        (1, result(0.05, 9), {"objections": ["It failed an audit."]}, False),
        (1, None, {}, False),
        (None, result(0.05, 1), {}, True),
        (None, result(-0.01, 1), {}, False),
        (None, result(0.05, 1), {"found_signal": False}, False),
        (None, result(0.05, 1), {"history": [decide(1, None, result(-0.01, 1), SETTINGS)]}, False),
    ],
)
def test_the_rules(champion, test, options, promoted):
    decision = decide(2, champion, test, SETTINGS, **options)
    assert decision.promoted is promoted
    assert decision.reasons


def scores(metric, low, high, **columns):
    row = {"landmark": 0.0, "horizon": 1.0, "cause": 1, "metric": metric, "value": (low + high) / 2}
    return pd.DataFrame([row | {"low": low, "high": high} | columns])


@pytest.mark.parametrize(
    ("low", "high", "events", "fails"),
    [
        (1.6, 2.4, 40, True),
        (0.3, 0.6, 40, True),
        (1.2, 3.0, 40, False),
        (np.nan, np.nan, 40, False),
        (1.6, 9.0, 3, False),
        (0.02, 0.2, 3, True),  # few were seen, but many were expected
    ],
)
def test_calibration_fails_only_beyond_doubt(low, high, events, fails):
    table = scores("observed_expected", low, high, events=events)
    assert bool(miscalibration(table, table, 1.5)) is fails


def test_a_subgroup_below_a_floor_is_named_unless_it_is_tiny():
    subgroups = pd.concat(
        [
            scores("auc", 0.2, 0.45, column="sex", level="female", events=40),
            scores("auc", 0.6, 0.8, column="sex", level="male", events=40),
            scores("auc", 0.0, 0.1, column="site", level="tiny", events=3),
            scores("observed_expected", 1.7, 2.3, column="site", level="north", events=40),
        ]
    )
    failures = subgroup_failures(subgroups, SETTINGS)
    assert [failure.partition(":")[0] for failure in failures] == [
        "Where sex is female",
        "Where site is north",
    ]
