"""The report's tables of scores, arranged in blocks of lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..disclosure import MASK, SMALLEST_COUNT, masked, masked_parts
from ..results import Evaluation
from ..scores import ESTIMATORS, QUESTION, Question, select

NAMES = {"kaplan_meier": "Kaplan-Meier", "cox": "Cox", "truth": "True risk"}


@dataclass(frozen=True)
class Line:
    label: str
    scores: Mapping[Any, Any]  # metric -> value, low, high, reason
    counts: Sequence[str] = ()


@dataclass(frozen=True)
class Block:
    title: str
    lines: Sequence[Line]
    reasons: Sequence[str] = ()


@dataclass(frozen=True)
class Titles:
    """Names each cell of an evaluation."""

    evaluation: Evaluation
    unit: str

    @property
    def questions(self) -> list[Question]:
        return [
            Question(*row)
            for row in self.evaluation.metrics[QUESTION].drop_duplicates().itertuples(index=False)
        ]

    def __call__(self, question: Question) -> str:
        cause = f", cause {question.cause}" if self.evaluation.metrics["cause"].nunique() > 1 else ""
        return f"Landmark {question.landmark:g}, horizon {question.horizon:g}{self.unit}{cause}"

    def with_counts(self, question: Question) -> str:
        counts = select(self.evaluation.cells, question)
        if counts.empty:
            return self(question)
        subjects, events = (masked(int(counts[column].sum())) for column in ("subjects", "events"))
        return f"{self(question)}: {subjects} subjects, {events} events"


def beside_baselines(titles: Titles, baselines: pd.DataFrame) -> list[Block]:
    blocks = []
    for question in titles.questions:
        ours, theirs = select(titles.evaluation.metrics, question), select(baselines, question)
        lines = [
            line("Model", ours),
            *(line(NAMES[str(n)], rows) for n, rows in theirs.groupby("model", sort=False)),
        ]
        blocks.append(Block(titles.with_counts(question), lines, _reasons(ours)))
    return blocks


def by_question(titles: Titles, metrics: pd.DataFrame) -> list[Block]:
    return [Block("", [line(titles(question), select(metrics, question)) for question in titles.questions])]


def by_subgroup(titles: Titles) -> list[Block]:
    """A level with few subjects shows no scores, since they would tell of individuals."""
    blocks = []
    for question in titles.questions:
        for column, rows in select(titles.evaluation.subgroups, question).groupby("column", sort=False):
            levels = rows.drop_duplicates("level")
            counts = zip(
                masked_parts(levels["subjects"].tolist()),
                masked_parts(levels["events"].tolist()),
                strict=True,
            )
            shown = rows[rows["subjects"] >= SMALLEST_COUNT]
            lines = [
                line(level, shown[shown["level"] == level], (subjects, MASK if subjects == MASK else events))
                for level, (subjects, events) in zip(levels["level"], counts, strict=True)
            ]
            blocks.append(Block(f"{column} · {titles(question)}", lines))
    return blocks


def line(label: str, rows: pd.DataFrame, counts: Sequence[str] = ()) -> Line:
    return Line(label, {row["metric"]: row for row in rows.to_dict("records")}, counts)


def _reasons(metrics: pd.DataFrame) -> list[str]:
    lines = []
    for reason, rows in metrics[metrics["reason"] != ""].groupby("reason", sort=False):
        which = "Not estimable" if len(rows) == len(metrics) else ", ".join(rows["metric"].map(ESTIMATORS))
        lines.append(f"{which}: {reason!s}.")
    return lines
