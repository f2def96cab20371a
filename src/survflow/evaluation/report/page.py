"""Fill in the page. It holds no patient's id or value, no script and no address."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import jinja2
import pandas as pd

from ...cohort.cohort import Cohort
from ..assess import Assessment
from ..disclosure import SMALLEST_COUNT, masked, masked_parts, masked_text
from ..scores import ESTIMATORS, MAIN_METRICS, select
from ..verdict import time_unit
from . import figures, tables

if TYPE_CHECKING:
    from ...models.model import Model


class Check(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def passed(self) -> bool: ...
    @property
    def message(self) -> str: ...


class Validation(Protocol):
    @property
    def checks(self) -> Sequence[Check]: ...


def write_report(
    path: str | os.PathLike[str],
    model: Model,
    assessment: Assessment,
    *,
    cohort: Cohort,
    name: str = "model",
    validation: Validation | None = None,
    simulation_checks: Sequence[Check] = (),
    cross_validation: pd.DataFrame | None = None,
    decision: Sequence[str] = (),
    provenance: Mapping[str, str] | None = None,
) -> Path:
    """Write one self-contained HTML file.

    cohort: the whole one, before the split. decision: sentences on promotion. provenance: label -> text.
    """
    card, evaluation = model.card, assessment.evaluation
    titles = tables.Titles(evaluation, time_unit(card))
    cells = {question: titles(question) for question in titles.questions}
    headline = evaluation.headline
    # With fewer events, a curve's steps would show each of them.
    drawn = [q for q in cells if select(evaluation.cells, q)["events"].sum() >= SMALLEST_COUNT]
    cross_validated = cross_validation is not None and cross_validation["value"].notna().any()
    html = _template().render(
        name=name,
        card=card,
        assessment=assessment,
        evaluation=evaluation,
        decision=decision,
        provenance=provenance or {},
        cohort=cohort,
        sizes=_sizes(cohort, assessment),
        checks=[*(validation.checks if validation else ()), *simulation_checks],
        headline=headline,
        cells=cells,
        headline_scores=tables.line("", select(evaluation.metrics, headline)).scores if headline else {},
        risk_groups={q: figures.risk_groups(select(evaluation.risk_groups, q), titles.unit) for q in drawn},
        calibration={q: figures.calibration(select(evaluation.calibration, q)) for q in drawn},
        decisions={q: figures.decisions(select(evaluation.decisions, q)) for q in drawn},
        tuning=figures.tuning(card.trials),
        unit=titles.unit,
        scores_beside_baselines=tables.beside_baselines(titles, assessment.baselines),
        further_scores=tables.by_question(titles, evaluation.metrics),
        further_metrics=[m for m in evaluation.metrics["metric"].unique() if m not in MAIN_METRICS],
        cross_validation=cross_validation,
        fold_scores=tables.by_question(titles, cross_validation) if cross_validation is not None else [],
        cross_validated=cross_validated,
        subgroups=tables.by_subgroup(titles),
        codes=len(model.codes),
    )
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(html, encoding="utf-8")
    return path


def _sizes(cohort: Cohort, assessment: Assessment) -> list[tuple[str, str, str]]:
    """Subjects and events: in all, in training and in testing."""
    subjects, events = len(cohort.outcomes), int((cohort.outcomes["event"] > 0).sum())
    tested, test_events = assessment.evaluation.subjects, assessment.test_events
    return [
        ("In the cohort", masked(subjects), masked(events)),
        *zip(
            ("For training and tuning", "For testing"),
            masked_parts([subjects - tested, tested]),
            masked_parts([events - test_events, test_events]),
            strict=True,
        ),
    ]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"masked": masked, "masked_text": masked_text, "fixed": _fixed}
    environment.globals |= {
        "estimators": ESTIMATORS,
        "main_metrics": MAIN_METRICS,
        "baseline_names": tables.NAMES,
        "smallest_count": SMALLEST_COUNT,
    }
    return environment.get_template("page.html")


def _fixed(value: float, digits: int = 3) -> str:
    return f"{value:z.{digits}f}" if abs(value) < 1e4 else f"{value:.0e}"
