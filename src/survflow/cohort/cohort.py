"""The one shape that every format becomes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import pandas as pd
from numpy.typing import ArrayLike

from .reading import Reading

LEVEL_MARK = "="  # a text column's level becomes the code `column=level`


@dataclass(frozen=True)
class Cohort:
    """Records and outcomes, with all times as numbers from each subject's origin.

    records: `subject_id, time, code, numeric_value`; a static fact has no time, and `code` is categorical.
    outcomes: `subject_id, time, event`, and `entry` where entry is delayed; one row a subject.
    """

    records: pd.DataFrame
    outcomes: pd.DataFrame
    reading: Reading = field(default_factory=Reading)

    def subset(self, subject_ids: ArrayLike) -> Cohort:
        """The cohort of these subjects alone."""
        ids = pd.Index(subject_ids)
        records, outcomes = (
            table[table.subject_id.isin(ids)].reset_index(drop=True) for table in (self.records, self.outcomes)
        )
        return replace(self, records=records, outcomes=outcomes)
