"""The one shape that every format becomes."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import SurvflowError
from .flow import Step
from .reading import Reading


@dataclass(frozen=True, repr=False)
class Cohort:
    """Records and outcomes, with all times as numbers from each subject's origin.

    records: `subject_id, time, code, numeric_value`; a static fact has no time, and `code` is categorical.
    outcomes: `subject_id, time, event`, and `entry` where entry is delayed; one row a subject.
    `read_cohort` sorts both by subject, and the records further by time (static facts first), code and value.
    """

    records: pd.DataFrame
    outcomes: pd.DataFrame
    reading: Reading = field(default_factory=Reading)
    flow: tuple[Step, ...] = ()
    origins: pd.Series[Any] | None = None  # dates, by subject
    descriptions: dict[str, str] = field(default_factory=dict)  # by code
    splits: pd.Series[Any] | None = None  # the names that a MEDS folder gives, by subject

    def __repr__(self) -> str:
        return f"Cohort({', '.join(f'{count:,} {what}' for what, count in self.counts().items())})"

    def counts(self) -> dict[str, int]:
        events = int((self.outcomes.event > 0).sum())
        return {"subjects": len(self.outcomes), "records": len(self.records), "events": events}

    def subset(self, subject_ids: ArrayLike | Set[Any]) -> Cohort:
        """The cohort of these subjects alone: their ids, or a mask over the rows of `outcomes`."""
        ids = pd.Index(np.asarray(list(subject_ids) if isinstance(subject_ids, Set) else subject_ids))
        if ids.dtype == bool:
            ids = pd.Index(self.outcomes.subject_id[ids.to_numpy()])
        records, outcomes = (
            table[table.subject_id.isin(ids)].reset_index(drop=True)
            for table in (self.records, self.outcomes)
        )
        if len(ids) and outcomes.empty:
            raise SurvflowError(
                f"None of these {len(ids):,} ids is in the cohort. Take them from `outcomes.subject_id`."
            )
        origins, splits = (
            None if by is None else by[by.index.isin(ids)] for by in (self.origins, self.splits)
        )
        return replace(self, records=records, outcomes=outcomes, origins=origins, splits=splits)

    def fingerprint(self) -> str:
        """A digest of the contents, whatever the order of the rows."""
        digest = hashlib.sha256()
        for table in (self.records, self.outcomes, self._by_subject().reset_index()):
            rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
            digest.update(np.array([len(rows), rows.sum(), np.bitwise_xor.reduce(rows)], np.uint64).tobytes())
        return digest.hexdigest()

    def save(self, folder: str | os.PathLike[str]) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.records.to_parquet(folder / "records.parquet", index=False)
        self.outcomes.to_parquet(folder / "outcomes.parquet", index=False)
        self._by_subject().to_parquet(folder / "subjects.parquet")
        about = {
            "reading": self.reading.model_dump(mode="json"),
            "flow": [step.model_dump() for step in self.flow],
            "descriptions": self.descriptions,
        }
        (folder / "cohort.json").write_text(json.dumps(about))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Cohort:
        folder = Path(folder)
        about = json.loads((folder / "cohort.json").read_text())
        records, outcomes, subjects = (
            pd.read_parquet(folder / f"{name}.parquet") for name in ("records", "outcomes", "subjects")
        )
        return cls(
            records.astype({"code": "category"}),
            outcomes,
            Reading.model_validate(about["reading"]),
            tuple(map(Step.model_validate, about["flow"])),
            subjects.get("origin"),
            about["descriptions"],
            subjects.get("split"),
        )

    def _by_subject(self) -> pd.DataFrame:
        columns = {"origin": self.origins, "split": self.splits}
        return pd.DataFrame({name: column for name, column in columns.items() if column is not None})
