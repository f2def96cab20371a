"""Is a simulated cohort fit to train on? Each failure names the knob to turn."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.stats import pearsonr, spearmanr

from ..checks import Check, Checks
from ..errors import SurvflowError
from .simulate import Simulation

FEWEST_EVENTS = 10
STANDARD_ERRORS = 4  # how far sampling error may carry a figure; a sound cohort fails once in 16,000
GROUPS = 3


class SimulationChecks(Checks):
    """The checks, and the figures behind them."""

    pearson: float
    spearman: float
    censored: float

    def require(self) -> None:
        """Refuse to go on unless every check passed."""
        if self.failures:
            raise SurvflowError(" ".join(["The simulated cohort failed its checks.", *self.failures]))


def check_simulation(simulation: Simulation) -> SimulationChecks:
    """Check the risk of any cause, at the first landmark and the longest horizon, against the outcomes.

    With no signal everyone has the same true risk, so the check is on the score that would have driven it.
    """
    settings, truth = simulation.settings, simulation.truth
    landmarks, horizons = settings.questions
    cell = truth[(truth.landmark == landmarks[0]) & (truth.horizon == horizons[-1])]
    risk = cell.groupby("subject_id").risk.sum()
    subjects = simulation.outcomes.set_index("subject_id").loc[risk.index]
    subjects = subjects.assign(risk=risk if settings.signal else simulation.severity)
    events = subjects[subjects.event > 0]
    if len(events) < FEWEST_EVENTS:
        raise SurvflowError(
            f"Only {len(events)} simulated subjects with a true risk have an event, and the checks need "
            f"{FEWEST_EVENTS}. Raise `subjects`, `truth_subjects` or `base_hazard`, lower `censoring_rate`, "
            "or choose earlier `landmarks`."
        )

    pearson, spearman = (float(test(events.risk, events.time).statistic) for test in (pearsonr, spearmanr))
    censored = float((simulation.outcomes.event == 0).mean())
    figures = f"r = {pearson:.2f} (Spearman {spearman:.2f})"
    if settings.signal:
        checks = [
            _check(
                "correlation",
                pearson < settings.max_correlation,
                f"True risk against event time has {figures}; it must be below {settings.max_correlation:g}.",
                "Raise `signal`, lower `noise_std` or `censoring_rate`, or relax `max_correlation`.",
            ),
            _risk_groups(subjects, landmarks[0], horizons[-1]),
        ]
    else:
        bound = STANDARD_ERRORS / np.sqrt(len(events))
        checks = [
            _check(
                "no correlation",
                abs(pearson) < bound,
                f"With no signal, illness against event time has {figures}; it must be 0 ± {bound:.2f}.",
                "Set `censoring_dependence` to 0: it decides whose events are seen.",
            )
        ]
    checks.append(_censoring(censored, simulation))
    return SimulationChecks(checks=tuple(checks), pearson=pearson, spearman=spearman, censored=censored)


def _censoring(censored: float, simulation: Simulation) -> Check:
    settings = simulation.settings
    target = settings.censoring_rate
    sampling_error = np.sqrt(target * (1 - target) / settings.subjects)
    return _check(
        "censoring",
        abs(censored - target) <= max(settings.censoring_tolerance, STANDARD_ERRORS * sampling_error),
        f"{censored:.0%} of subjects are censored, for a target of {target:.0%}.",
        "Those who outlast follow-up are censored too: raise `censoring_rate`, `follow_up` or `base_hazard`.",
    )


def _risk_groups(subjects: pd.DataFrame, landmark: float, horizon: float) -> Check:
    """Kaplan-Meier survival must fall with each third of true risk, at the horizon and halfway to it."""
    from sksurv.nonparametric import kaplan_meier_estimator  # slow to import

    curves = []
    for _, group in subjects.groupby(pd.qcut(subjects.risk.rank(method="first"), GROUPS)):
        times, survival = kaplan_meier_estimator(group.event > 0, group.time - landmark)
        curves.append(np.r_[1, survival][np.searchsorted(times, [horizon / 2, horizon], side="right")])
    steps = np.diff(curves, axis=0)
    return _check(
        "risk groups",
        (steps <= 0).all() and (steps.sum(axis=0) < 0).all(),
        f"Kaplan-Meier survival at horizon {horizon:g}, from the lowest third of true risk to the highest: "
        f"{', '.join(f'{curve[-1]:.2f}' for curve in curves)}.",
        "The curves are out of order: raise `signal` or `subjects`, or lower `noise_std`.",
    )


def _check(name: str, passed: bool | np.bool_, finding: str, remedy: str) -> Check:
    return Check(name=name, passed=bool(passed), message=finding if passed else f"{finding} {remedy}")
