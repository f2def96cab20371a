"""A trained model: raw records in, risks out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..cohort.at import At
from ..cohort.cohort import Cohort
from ..cohort.files import Source
from ..errors import SurvflowError
from ..features.histories import records_so_far
from ..features.visit_clock import count_in_visits
from .asking import check_horizon, reach, read_durations, read_points, within_reach
from .blend import Blend
from .bundle import read_bundle, write_bundle
from .card import Card
from .coding import check_coding
from .curves import Curves

Horizons = Sequence[float | str] | float | str | None


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """`at` is a landmark, a date or a table of `subject_id, prediction_time`; by default each last visit."""

    card: Card
    blend: Blend

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Model:
        return cls(*read_bundle(Path(folder)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_bundle(Path(folder), self.card, self.blend)

    def __repr__(self) -> str:
        members = ", ".join(dict.fromkeys(trial.member for trial in self.card.trials if trial.weight))
        return f"Model({members}; {self.card.subjects:,} subjects; horizons to {self.card.longest_horizon:g})"

    def with_card(self, **changes: Any) -> Model:
        return replace(self, card=self.card.model_copy(update=changes))

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(code.name for code in self.blend.design.vocabulary.codes)

    def predict(self, data: Source | Cohort, *, at: At = None, horizons: Horizons = None) -> pd.DataFrame:
        """The risk of each cause within each horizon, given none before; by default the tuned horizons."""
        records, points, times, _ = self._ask(data, at, self.card.horizons if horizons is None else horizons)
        risk = self.incidence(records, points, times)
        count, quiet = records_so_far(records, points)
        by_point = {"n_records": count[:, None, None], "time_since_last_record": quiet[:, None, None]}
        return self._table(points, times, {"risk": risk, **by_point})

    def curves(self, data: Source | Cohort, *, at: At = None, horizons: Horizons = None) -> pd.DataFrame:
        """Survival from all causes, and each cause's hazard, cumulative hazard and incidence.

        The hazard is the mean since the horizon before. By default the horizons cover the supported range.
        """
        records, points, asked, longest = self._ask(data, at, horizons)
        times = self._grid(longest, 50) if horizons is None else np.sort(asked)
        fine = np.union1d(times, self._grid(times[-1], 50))
        curves, shown = Curves(self.incidence(records, points, fine), fine), np.searchsorted(fine, times)
        cumulative = curves.cumulative_hazard[..., shown]
        columns = {
            "survival": curves.survival[:, None, shown],
            "hazard": np.diff(cumulative, prepend=0) / np.diff(times, prepend=0),
            "cumulative_hazard": cumulative,
            "incidence": curves.incidence[..., shown],
        }
        return self._table(points, times, columns)

    def lifetimes(
        self, data: Source | Cohort, *, at: At = None, horizon: float | str | None = None
    ) -> pd.DataFrame:
        """The median and the restricted mean time to any event, within the horizon (by default the longest).

        Where survival stays above one half, `median_reached` is False and the median is empty.
        """
        records, points, asked, longest = self._ask(data, at, horizon)
        times = self._grid(longest if horizon is None else asked[0], 200)
        curves = Curves(self.incidence(records, points, times), times)
        table = points[["given_id", "prediction_time", "landmark"]].rename(columns={"given_id": "subject_id"})
        return table.assign(
            horizon=times[-1],
            median=curves.median,
            median_reached=~np.isnan(curves.median),
            restricted_mean=curves.restricted_mean,
        )

    def coefficients(self) -> pd.DataFrame:
        """For `linear` with `cox` (log hazard ratios) or `aft` (log time ratios), per unit."""
        if not self.card.coefficients:
            raise SurvflowError(
                "Only a model fitted with encoder `linear` and head `cox` or `aft` has these."
            )
        return pd.DataFrame(map(dict, self.card.coefficients)).rename(columns={"value": "coefficient"})

    def hazard_ratios(self) -> pd.DataFrame:
        """For `linear` with `cox`: per unit of each feature, with 95 % intervals."""
        table = self.coefficients()
        if table["standard_error"].isna().any():
            raise SurvflowError("Only head `cox` has hazard ratios; see `coefficients` for time ratios.")
        value, margin = table["coefficient"], 1.959964 * table["standard_error"]
        with np.errstate(over="ignore"):
            return table.assign(
                hazard_ratio=np.exp(value), low=np.exp(value - margin), high=np.exp(value + margin)
            )

    def on_clock(self, cohort: Cohort) -> Cohort:
        """The cohort with its times counted as this model counts them."""
        return count_in_visits(cohort) if self.card.clock == "visits" else cohort

    def incidence(
        self, records: pd.DataFrame, points: pd.DataFrame, horizons: Sequence[float] | Floats
    ) -> Floats:
        """(points, causes, horizons), from a cohort's records and `subject_id, time` on the model's clock."""
        times = np.asarray(horizons, float)
        if not len(points):
            return np.empty((0, len(self.card.causes), len(times)))
        check_horizon(
            times.max(), reach(self.card, points["time"].to_numpy(float), anchored=self.blend.anchored)
        )
        risks = self.blend.incidence(records, points, times)
        if broken := int(np.isnan(risks).any(axis=(1, 2)).sum()):
            raise SurvflowError(f"The model gave no finite risk at {broken} points; train it again.")
        return risks

    def _ask(
        self, data: Source | Cohort, at: At, horizons: Horizons
    ) -> tuple[pd.DataFrame, pd.DataFrame, Floats, float]:
        """The records, the points, the horizons as numbers, and the longest that the points can be asked."""
        card, anchored = self.card, self.blend.anchored
        records, points = read_points(card, data, at)
        asked = read_durations(
            card.horizons if horizons is None else horizons, "horizon", card.reading, card.clock
        )
        points = within_reach(card, points, max(asked), anchored=anchored, at=at)
        check_coding(self.blend.design.vocabulary, records, points, card.split)
        longest = reach(card, points["time"].to_numpy(float), anchored=anchored, at=at)
        if horizons is not None:
            check_horizon(max(asked), longest)
        return records, points, np.array(list(dict.fromkeys(asked))), longest

    def _grid(self, end: float, steps: int) -> Floats:
        if self.card.clock == "visits":
            return np.arange(1.0, end + 1)
        tuned = [horizon for horizon in self.card.horizons if horizon < end]
        even = np.linspace(0, end, steps + 1)[1:]
        return np.union1d(even[~np.isclose(even[:, None], tuned, atol=0).any(axis=1) | (even == end)], tuned)

    def _table(self, points: pd.DataFrame, times: Floats, columns: dict[str, Any]) -> pd.DataFrame:
        """A row a point, horizon and cause, from arrays that broadcast to (points, causes, horizons)."""
        shape = (len(points), len(self.card.causes), len(times))
        columns = {"horizon": times, "cause": np.array(self.card.causes)[:, None], **columns}
        shown = {"subject_id": "given_id", "prediction_time": "prediction_time", "landmark": "landmark"}
        table = {name: points[own].array.repeat(shape[1] * shape[2]) for name, own in shown.items()}
        flat = {
            name: np.broadcast_to(array, shape).swapaxes(1, 2).flatten() for name, array in columns.items()
        }
        return pd.DataFrame(table | flat, copy=False)
