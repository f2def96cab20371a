"""A simulated health record whose true risks are known."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.tables import write_table
from ..settings import checked
from .course import Course, run_forward
from .hazard import Hazard
from .observation import observe
from .settings import SimulationSettings
from .truth import true_risks

# Memory bounds a batch from above; the dropout rate is solved on a batch, which bounds it from below.
SMALLEST_BATCH, LARGEST_BATCH = 1000, 50_000


@dataclass(frozen=True)
class Simulation:
    """A cohort, and what only its maker can know."""

    settings: SimulationSettings
    records: pd.DataFrame
    outcomes: pd.DataFrame
    truth: pd.DataFrame  # subject_id, landmark, horizon, cause, risk: for those at risk at the landmark
    severity: pd.Series[float]  # by subject: cause 1's log hazard ratio at the origin, were `signal` 1

    @property
    def cohort(self) -> Cohort:
        return Cohort(self.records, self.outcomes)

    @property
    def drivers(self) -> tuple[str, ...]:
        """The codes that the hazard reads. A few others foretell them, as hypertension does heart failure."""
        return Hazard(self.settings).drivers

    def save(self, folder: Path | str) -> None:
        """Write records.parquet, outcomes.parquet and truth.parquet."""
        for name in ("records", "outcomes", "truth"):
            write_table(getattr(self, name), Path(folder, f"{name}.parquet"))


def simulate(settings: SimulationSettings | None = None, **knobs: Any) -> Simulation:
    """Draw a cohort. Keyword arguments replace fields of `settings`."""
    settings = checked(SimulationSettings, (settings.model_dump() if settings else {}) | knobs)
    rng, truth_rng = np.random.default_rng(settings.seed).spawn(2)
    landmarks = [landmark / settings.time_scale for landmark in settings.questions[0]]
    records, outcomes, truth, done = [], [], [], 0
    while done < settings.subjects:
        wanted = settings.subjects - done
        course = run_forward(min(max(wanted, SMALLEST_BATCH), LARGEST_BATCH), [0, *landmarks], settings, rng)
        seen = observe(course, settings, rng).head(wanted)
        seen.insert(0, "subject_id", done + np.arange(len(seen)))
        done += len(seen)

        everyone = seen.reindex(range(len(course.time)), fill_value=-1)
        chart = course.chart.records(everyone.subject_id.to_numpy(), everyone.time.to_numpy())
        records.append(chart.assign(time=chart.time * settings.time_scale))

        severity = Hazard(settings).causes[0].log_ratio(course.snapshots[0].patients)[seen.index]
        seen[["time", "entry"]] *= settings.time_scale
        outcomes.append(seen.assign(severity=severity))
        truth += _truth(course, seen[seen.subject_id < settings.truth_subjects], settings, truth_rng)

    subjects = pd.concat(outcomes, ignore_index=True)
    return Simulation(
        settings,
        pd.concat(records, ignore_index=True),
        subjects[["subject_id", "time", "event", *(["entry"] if settings.delayed_entry else [])]],
        pd.concat(truth).sort_values(["subject_id", "landmark"], kind="stable", ignore_index=True),
        subjects.set_index("subject_id").severity,
    )


def _truth(
    course: Course, outcomes: pd.DataFrame, settings: SimulationSettings, rng: np.random.Generator
) -> list[pd.DataFrame]:
    """One table for each landmark. `outcomes` is indexed by position in the batch."""
    (landmarks, horizons), year = settings.questions, settings.time_scale
    tables = []
    for landmark in landmarks:
        at_risk = outcomes[(outcomes.entry <= landmark) & (landmark < outcomes.time)]
        rows, snapshot = at_risk.index.to_numpy(), course.snapshots[landmark / year]
        years = [horizon / year for horizon in horizons]
        risks = true_risks(
            snapshot.patients.take(rows), snapshot.endured[rows], landmark / year, years, settings, rng
        )
        cells = pd.MultiIndex.from_product(
            [at_risk.subject_id, [landmark], horizons, range(1, settings.causes + 1)],
            names=["subject_id", "landmark", "horizon", "cause"],
        )
        tables.append(cells.to_frame(index=False).assign(risk=risks.ravel()))
    return tables
