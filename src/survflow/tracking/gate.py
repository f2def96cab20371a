"""May a version become the champion? Pure rules, on evidence gathered elsewhere."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist

import pandas as pd

from ..evaluation.disclosure import SMALLEST_COUNT
from ..evaluation.scores import QUESTION
from .settings import Decision, PairedTest, PromotionSettings


def decide(
    version: int,
    champion: int | None,
    test: PairedTest | None,
    settings: PromotionSettings,
    *,
    objections: Sequence[str] = (),
    history: Sequence[Decision] = (),
    found_signal: bool = True,
) -> Decision:
    """Promote for a large enough gain in Brier score that is unlikely to be luck, if nothing else objects.

    The k-th attempt on a test set is tested at alpha / (k (k + 1)). Those levels sum to alpha, so retries
    cannot add up to a lucky promotion. A first attempt at a first champion needs only the gain, if training
    found signal too: a small cohort's test subjects could seldom prove more.
    """
    if test is None:
        reasons = tuple(objections) or ("No Brier score could be estimated on the test subjects.",)
        return Decision(version=version, champion=champion, outcome="refused", reasons=reasons)

    earlier = _earlier_uses(history, test) - {(version, champion, test.fingerprint)}
    attempt = 1 + sum((rival is None) == (champion is None) for _, rival, _ in earlier)
    needs_proof = champion is not None or attempt > 1 or not found_signal
    level = settings.alpha / (attempt * (attempt + 1)) if needs_proof else None
    difference = test.brier - test.brier_to_beat
    p_value = NormalDist().cdf(difference / test.standard_error) if test.standard_error > 0 else 1.0

    failures = list(objections)
    if test.gain <= 0 or test.gain < settings.minimum_gain:
        failures.append(f"It needs a gain of at least {settings.minimum_gain:.1%}.")
    elif level is not None and not p_value < level:
        failures.append(
            f"That may be luck: p = {p_value:.2g}, and attempt {attempt} on these subjects "
            f"needs p < {level:.2g}."
        )
    rival = "the covariate-free model" if champion is None else f"version {champion}"
    finding = (
        f"Its Brier score is {test.brier:.4f} against {test.brier_to_beat:.4f} for {rival} "
        f"on {test.subjects:,} test subjects, a gain of {test.gain:.1%}."
    )
    return Decision(
        version=version,
        champion=champion,
        outcome="refused" if failures else "promoted",
        reasons=(finding, *failures),
        test=test,
        p_value=p_value,
        level=level,
        test_set_uses=len(earlier) + 1,
    )


def lost_skill(now: PairedTest | None, before: PairedTest | None) -> list[str]:
    """Each model against the covariate-free one, on its own data.

    A broken export cripples the champion too, so a poor model trained on it could win the paired test.
    """
    if not (now and before):
        return []
    errors = (test.standard_error / test.brier_to_beat for test in (now, before))
    if before.gain - now.gain <= 2 * math.hypot(*errors):
        return []
    return [
        f"Its Brier skill is {now.gain:.2f}, where the champion's was {before.gain:.2f} on its own data. "
        "Check that the data is complete."
    ]


def miscalibration(metrics: pd.DataFrame, counts: pd.DataFrame, factor: float) -> list[str]:
    """So that noise blocks nothing, a whole interval must lie beyond the floor, in a cell that is not tiny.

    counts: the `events` of each landmark, horizon and cause.
    """
    cells = metrics.loc[metrics.metric == "observed_expected", [*QUESTION, "value", "low", "high"]]
    cells = cells.merge(counts[[*QUESTION, "events"]].drop_duplicates(QUESTION), on=QUESTION)
    is_large = (cells.events >= SMALLEST_COUNT) | (cells.events / cells.value >= SMALLEST_COUNT)
    cells = cells[is_large & ((cells.low > factor) | (cells.high < 1 / factor))]
    return [
        f"Observed over expected is {cell.value:.2f} at landmark {cell.landmark:g}, "
        f"horizon {cell.horizon:g}, cause {cell.cause}; it must be within a factor of {factor:g} of 1."
        for cell in cells.head(1).itertuples()
    ]


def subgroup_failures(subgroups: pd.DataFrame, settings: PromotionSettings) -> list[str]:
    if subgroups.empty:
        return []
    failures = []
    for (column, level), group in subgroups[subgroups.events >= SMALLEST_COUNT].groupby(["column", "level"]):
        found = miscalibration(group, group, settings.calibration_factor)
        if ((group.metric == "auc") & (group.high < settings.subgroup_auc)).any():
            found.append(f"The AUC is below {settings.subgroup_auc:g}.")
        failures += [f"Where {column} is {level}: {failure}" for failure in found]
    return failures


def _earlier_uses(history: Sequence[Decision], test: PairedTest) -> set[tuple[int, int | None, str]]:
    """A test set grows with the data. It counts as a new one only when at least half of it is new."""
    return {
        (past.version, past.champion, past.test.fingerprint)
        for past in history
        if past.test and 2 * past.test.subjects > test.subjects
    }
