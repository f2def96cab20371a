"""Where the first record is the origin, an extract that starts in mid-history gives false origins.

No one subject shows that, but the calendar does. New subjects add to those who already come back, so a true
start has attendance that climbs, or that falls once enrolment is over. At a cut, attendance is level from the
first day, while first visits dwindle as the returning subjects are used up.
"""

from __future__ import annotations

from datetime import date

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import SurvflowError
from .codes import matching
from .cohort import Cohort
from .formats.extract import Extract
from .history import History
from .reading import Reading
from .records import Records
from .times import DAY, from_dates, midnight, to_dates

_STRAYS = 0.02  # the share of first records that may precede a cut, as an old diagnosis does
_SAME_START_DAYS = 62  # from the first of the month in which the training data starts
_PERIODS = 4
_FEWEST_SUBJECTS = 30
_LEVEL = 1.3  # the ratio of attendances that deaths and seasons may explain
_CONVINCING, _CHANCE = 3.5, 2.0  # standard errors

_CUT = (
    "The data seems to start in the middle of its subjects' histories: first records crowd into its opening, "
    "where attendance is already steady. The model counts time from each subject's first record, so its "
    "risks would be wrong. Give whole histories, or add the column `index_date`, with the date of that first "
    "record, to the data or to `at`."
)


def first_month(history: History) -> date | None:
    """The month in which the subjects begin to arrive, if first records are the origins and follow no cut."""
    first_seen = history.first_seen
    if not history.reading.counts_from_first_record or np.isnan(first_seen).all():
        return None
    if _starts_at_a_cut(history.records, first_seen):
        return None
    month: date = to_dates(np.array([_start(first_seen)])).astype("datetime64[M]").item()
    return month


def check_extract_is_whole(extract: Extract, trained: Reading) -> None:
    if trained.first_month is None:
        return
    records = extract.records
    records = records.take(~matching(records.codes, trained.birth_codes)[records.code])
    first_seen = records.earliest(len(extract.ids))
    if _starts_later(first_seen, trained) and _starts_at_a_cut(records, first_seen):
        raise SurvflowError(_CUT)


def check_cohort_is_whole(cohort: Cohort, trained: Reading) -> None:
    was_cut = cohort.reading.counts_from_first_record and cohort.reading.first_month is None
    if not was_cut or cohort.origins is None:
        return
    if _starts_later(from_dates(pd.DatetimeIndex(cohort.origins)), trained):
        raise SurvflowError(_CUT)


def _start(first_seen: Floats) -> float:
    return float(midnight(np.nanquantile(first_seen, [_STRAYS], method="lower"))[0])


def _starts_later(first_seen: Floats, trained: Reading) -> bool:
    if trained.first_month is None or np.isnan(first_seen).all():
        return False
    trained_from = from_dates(pd.DatetimeIndex([trained.first_month]))[0]
    return bool(_start(first_seen) > trained_from + _SAME_START_DAYS * DAY)


def _starts_at_a_cut(records: Records, first_seen: Floats) -> bool:
    start, time = _start(first_seen), records.time
    waits = (first_seen[first_seen >= start] - start) // DAY
    if len(waits) < _FEWEST_SUBJECTS:
        return False
    usual, span = float(np.median(waits)), (float(np.nanmax(time)) - start) // DAY + 1

    def counts(opening: float) -> tuple[Ints, Ints]:
        """The subjects first seen, and those seen at all, in each of the opening's equal periods."""
        days = max(min(opening, span) // _PERIODS, 1)
        days -= days % 7 if days > 7 else 0  # clinics keep weekly hours
        rows = (time >= start) & (time < start + _PERIODS * days * DAY)
        seen = np.zeros((_PERIODS, len(first_seen)), bool)
        seen[((time[rows] - start) // (days * DAY)).astype(int), records.subject[rows]] = True
        return np.bincount((waits // days).astype(int), minlength=_PERIODS)[:_PERIODS], seen.sum(axis=1)

    # Steady enrolment lasts twice the usual wait, so within that, dwindling first visits speak against it.
    new, seen = counts(2 * usual)
    if _dwindles(new) and _is_level(seen, leeway=_CHANCE):
        return True
    # Visits at fixed intervals look like steady enrolment, and only a plainly level attendance shows the cut.
    new, seen = counts(4 * usual)
    return _dwindles(new) and _is_level(seen, leeway=0)


def _dwindles(new: Ints) -> bool:
    """Where everyone starts at once, and nobody in the second period, a cut cannot be told from a start."""
    early, late = new[:2].sum(), new[2:].sum()
    return bool(new[1] > 0 and early - late > max(_CONVINCING * np.sqrt(early + late), early / 4))


def _is_level(seen: Ints, leeway: float) -> bool:
    least, most = max(seen.min(), 1), seen.max()
    return bool(np.log(most / least) - leeway * np.sqrt(1 / most + 1 / least) < np.log(_LEVEL))
