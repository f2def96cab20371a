"""Which summaries a model sees: the map from records and prediction points to a table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from ..settings import Settings
from .histories import Histories, pack
from .rounding import significant
from .summaries import STATISTICS, TIMING, VALUES, summarise
from .vocabulary import Code, Vocabulary

CHUNK = 20_000  # points summarised at a time
FEW_BLANKS, SMALL_SHARE = 20, 0.05  # of subjects: below both, training cannot learn what a blank means


@dataclass(frozen=True)
class Inputs:
    """All that a model may look at for some prediction points."""

    histories: Histories
    subject: Ints  # (points,)
    time: Floats  # (points,)
    summaries: Floats  # (points, columns)
    span: float  # a typical history's length, the yardstick for gaps between visits

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | slice) -> Inputs:
        summaries = self.summaries[rows] if isinstance(rows, slice) else self.summaries.take(rows, axis=0)
        return Inputs(self.histories, self.subject[rows], self.time[rows], summaries, self.span)


class Pools(Settings):
    """Weighted sums over many codes, each too rare or too weak for a column of its own."""

    GAIN: ClassVar[float] = 3.0  # brings a sum of log hazard ratios to the other summaries' size

    columns: tuple[tuple[int, str], ...] = ()
    effects: tuple[tuple[float, ...], ...] = ()  # (pools, columns)


class Design(Settings):
    """Columns are (code index, statistic), sorted by code; the pools and the prediction time follow.

    After the vocabulary's codes come two more: any other code, and any visit.
    """

    vocabulary: Vocabulary
    columns: tuple[tuple[int, str], ...]
    span: float
    times: tuple[float, float]  # the range of prediction times trained on
    pools: Pools = Pools()
    usual: tuple[int, ...] = ()  # the levels that stand in for a blank

    @classmethod
    def everything(
        cls, vocabulary: Vocabulary, span: float, times: tuple[float, float], *, plain: bool = False
    ) -> Design:
        """Every summary that applies to each code; `plain` keeps those that a clinician would read off."""
        columns = [
            (index, statistic)
            for index, code in enumerate(vocabulary.codes)
            for statistic in _statistics(code, plain)
        ]
        if not plain:
            columns += [(len(vocabulary) + 1, statistic) for statistic in TIMING]
        return cls(vocabulary=vocabulary, columns=tuple(columns), span=span, times=times)

    def keep(self, columns: Iterable[int]) -> Design:
        return self._with(columns=tuple(self.columns[column] for column in sorted(columns)))

    def with_pools(self, pools: Pools) -> Design:
        return self._with(pools=pools)

    def with_usual_levels(self, histories: Histories, subject: Ints, time: Floats) -> Design:
        """Let a blank be the commonest level of each text column that these points hardly ever lack.

        It would otherwise pass for whichever level has no column of its own, however rare that is.
        """
        levels = self.keep(j for j, (_, statistic) in enumerate(self.columns) if statistic == "current")
        found, family = levels.sparse(histories, subject, time).tocsc(), levels._layout[0][levels.codes]
        most_blank, usual = min(FEW_BLANKS / len(np.unique(subject)), SMALL_SHARE), []
        # Beside a lone "yes", a blank means no.
        for several in np.flatnonzero(np.bincount(family) > 1):
            own = found[:, family == several]
            if np.mean(own.sum(axis=1) == 0) < most_blank:
                usual.append(int(levels.codes[family == several][own.sum(axis=0).argmax()]))
        return self._with(usual=tuple(usual))

    def _with(self, **changes: object) -> Design:
        """Not `model_copy`, which would keep the cached properties."""
        return Design.model_validate({name: getattr(self, name) for name in Design.model_fields} | changes)

    @cached_property
    def codes(self) -> Ints:
        """Each column's code."""
        return np.array([code for code, _ in self.columns], np.int64)

    @property
    def names(self) -> list[str]:
        codes = [*(code.name for code in self.vocabulary.codes), "other codes", "visits"]
        pools = [f"rare codes (pool {number})" for number in range(len(self.pools.effects))]
        return [
            *(f"{codes[code]} ({statistic})" for code, statistic in self.columns),
            *pools,
            "prediction time",
        ]

    def sparse(self, histories: Histories, subject: Ints, time: Floats) -> csr_array[np.float32]:
        """(points, columns), without the pools and the prediction time."""
        arrays = (histories.first_visit, histories.time, histories.first_record, histories.code)
        points = np.array(subject, np.int64), np.array(time, float)
        parts = summarise(*arrays, histories.value, *points, self.span, *self._layout)
        return csr_array(parts, shape=(len(time), len(self.columns)))

    def inputs(self, histories: Histories, subject: Ints, time: Floats) -> Inputs:
        table = np.empty((len(time), len(self.columns) + len(self.pools.effects) + 1), np.float32)
        for start in range(0, len(time), CHUNK):
            rows = slice(start, start + CHUNK)
            at = (histories, subject[rows], time[rows])
            table[rows, : len(self.columns)] = self.sparse(*at).toarray()
            if self.pools.effects:
                table[rows, len(self.columns) : -1] = self._pooled[0].sparse(*at) @ self._pooled[1]
        table[:, -1] = np.log1p((np.clip(time, *self.times) - self.times[0]) / self.span) * 3
        return Inputs(histories, subject, time, table, self.span)

    def read(self, records: pd.DataFrame, subject_ids: pd.Series, time: Floats) -> Inputs:
        subject, subjects = pd.factorize(subject_ids)
        return self.inputs(pack(records, subjects, self.vocabulary), subject, time)

    @cached_property
    def _pooled(self) -> tuple[Design, Floats]:
        pooled = self._with(columns=self.pools.columns, pools=Pools())
        return pooled, Pools.GAIN * np.array(self.pools.effects).T

    @cached_property
    def _layout(self) -> tuple[Ints, Ints, Ints, Ints]:
        size, families = len(self.vocabulary) + 2, dict[str, int]()
        family = np.arange(size)
        for index, code in enumerate(self.vocabulary.codes):
            if code.column is not None:
                family[index] = families.setdefault(code.column, index)
        first_column = np.searchsorted(self.codes, np.arange(size + 1))
        statistic = np.array([STATISTICS.index(name) for _, name in self.columns], np.int64)
        return family, np.array(self.usual, np.int64), first_column, statistic


def _statistics(code: Code, plain: bool) -> tuple[str, ...]:
    """The most telling first, since of two equal columns the first is kept."""
    core = ("last", "seen") if code.scaling else ("seen",) if code.column is None else ("current",)
    if plain or not code.timed:
        return core
    if code.column is not None:
        return (*core, "seen", "count_long", "duration")
    if code.scaling:
        return (*core, *VALUES[1:], "count", "count_medium", "recency")
    return (*core, *TIMING)


def typical_span(histories: Histories, subject: Ints, time: Floats) -> float:
    """How far back the histories at these points usually reach."""
    has_visits = histories.last_visit(subject, time) > histories.first_visit[subject]
    lengths = time[has_visits] - histories.time[histories.first_visit[subject[has_visits]] + 1]
    return significant(float(np.median(lengths[lengths > 0])), 2) if (lengths > 0).any() else 1.0


def informative(table: Floats, *, least: int = 2) -> Ints:
    """The columns that vary in at least so many rows and do not merely rescale an earlier one."""
    centred = table - table.mean(axis=0, dtype=float)
    varied = (np.abs(table - np.median(table[:2000], axis=0)) > 1e-5).sum(axis=0) >= least
    size = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(size > 0, size, 1)
    repeats = np.triu(np.abs(unit.T @ unit) > 1 - 1e-6, 1)[varied].any(axis=0)
    return np.flatnonzero(varied & ~repeats & (size > 1e-5))


@dataclass(frozen=True)
class SummaryTable:
    """A few standardised summaries of the most common codes, for baselines and censoring models."""

    design: Design
    centre: Floats
    scale: Floats

    @property
    def names(self) -> list[str]:
        return self.design.names

    def transform(self, records: pd.DataFrame, points: pd.DataFrame) -> Floats:
        """(points, columns), from each point's past; `points` has `subject_id` and `time`."""
        inputs = self.design.read(records, points["subject_id"], points["time"].to_numpy(float))
        return (inputs.summaries - self.centre) / self.scale


def summary_table(records: pd.DataFrame, outcomes: pd.DataFrame, *, width: int = 100) -> SummaryTable:
    """Fit a table of at most `width` columns. Outcomes only say when each subject is under observation."""
    outcomes = outcomes.sort_values("subject_id").iloc[:: 1 + len(outcomes) // 5000]
    records = records[records["subject_id"].isin(outcomes["subject_id"])]
    vocabulary = Vocabulary.fit(records)
    histories = pack(records, pd.Index(outcomes["subject_id"]), vocabulary)
    subject = np.arange(len(outcomes))
    end = max(float(histories.time.max()), 0.0)
    time = np.clip(outcomes["time"].to_numpy(float), 0, end) * np.random.default_rng(0).random(len(subject))
    design = Design.everything(vocabulary, typical_span(histories, subject, time), (0.0, end))
    design = design.with_usual_levels(histories, subject, time)

    def rank(column: int) -> tuple[bool, bool, int]:
        code, statistic = design.columns[column]
        return code < len(vocabulary), statistic in ("change", "count_medium"), code

    useful = ("last", "current", "seen", "change", "count_medium")
    wanted = [j for j, (code, name) in enumerate(design.columns) if name in useful or code > len(vocabulary)]
    design = design.keep(sorted(wanted, key=rank)[: 3 * width])
    varied = informative(design.inputs(histories, subject, time).summaries[:, :-1], least=5)
    design = design.keep(sorted(varied, key=rank)[: width - 1])
    table = design.inputs(histories, subject, time).summaries
    return SummaryTable(design, table.mean(axis=0), np.maximum(table.std(axis=0), 0.1))
