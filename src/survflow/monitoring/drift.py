"""How far new records are from a profile, by the population stability index."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.stats import chi2

from ..arrays import Floats
from ..errors import SurvflowError
from ..evaluation.disclosure import SMALLEST_COUNT
from .findings import Drift, Histogram, Kind, Profile, Shift
from .profile import code_shares, histogram, latest_values, risks_by_cause, unknown_share

STABILITY_THRESHOLD = 0.2  # the index's usual mark of a large shift
_FALSE_ALARM = 1e-4  # for each of some hundred tests


def measure_drift(
    profile: Profile, records: pd.DataFrame, risks: pd.DataFrame, known: Collection[str]
) -> Drift:
    subjects = risks.subject_id.nunique()
    if subjects < SMALLEST_COUNT:
        raise SurvflowError(
            f"Drift cannot be measured on {subjects} subjects; give at least {SMALLEST_COUNT}."
        )
    shares = code_shares(records, profile.codes)
    before, now = ([*mix.values(), max(0, 1 - sum(mix.values()))] for mix in (profile.codes, shares))
    shifts = [_shift("codes", "The mix of codes", before, profile.records, now, max(len(records), 1))]
    for code, values in latest_values(records, profile.values).items():
        shifts.append(_histogram_shift("value", f"The value of {code}", profile.values[code], values))
    for cause, values in risks_by_cause(risks).items():
        shifts.append(_histogram_shift("risk", f"The risk of cause {cause}", profile.risks[cause], values))
    return Drift(
        subjects=subjects,
        unknown_share=unknown_share(records, known),
        usual_unknown_share=profile.unknown_share,
        shifts=tuple(sorted(shifts, key=lambda shift: -shift.index)),
        # Fifty records were to be expected, so none is no accident.
        missing_codes=tuple(
            code for code, share in shares.items() if not share and profile.codes[code] * len(records) >= 50
        ),
    )


def _histogram_shift(kind: Kind, name: str, before: Histogram, values: Floats) -> Shift:
    now = histogram(values, before.edges)
    return _shift(kind, name, before.shares, before.count, now.shares, now.count)


def _shift(kind: Kind, name: str, before: Sequence[float], n: int, now: Sequence[float], m: int) -> Shift:
    """The sum of (p - q) log(p / q). With no shift, that is about (1/n + 1/m) times a chi-square."""
    smoothing = 0.5 / min(n, m)  # the same on both sides, so that a bin empty in both adds nothing
    p, q = np.add(before, smoothing), np.add(now, smoothing)
    index = float(((p - q) * np.log(p / q)).sum())
    noise = (1 / n + 1 / m) * float(chi2.isf(_FALSE_ALARM, max(len(p) - 1, 1)))
    return Shift(kind=kind, name=name, index=index, drifted=index > max(STABILITY_THRESHOLD, noise))
