"""Using a registered model on new records, and watching it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from survflow.api import load_model
from survflow.config import Config
from survflow.monitoring.findings import Calibration, Drift, Profile
from survflow.tasks.step import logger, step
from survflow.tracking.locate import locate

if TYPE_CHECKING:
    import pandas as pd

    from survflow.cohort.cohort import Cohort
    from survflow.models.model import Model

PROFILED_SUBJECTS = 20_000


@step
def resolve(model: str) -> str:
    """An alias may move during a flow; a version does not."""
    return str(locate(model))


@step
def write_risks(model: str, data: Path, out: Path) -> None:
    """At each subject's last visit."""
    from survflow.cohort.tables import write_table

    risks = load_model(model).predict(data)
    write_table(risks.assign(model=model), out)
    logger.info("Wrote the risks of %s for %s subjects to %s", model, f"{risks.subject_id.nunique():,}", out)


@step
def check_drift(model: str, data: Path) -> Drift:
    from survflow.monitoring.drift import measure_drift
    from survflow.tracking.runs import RunLog

    profile = Profile.model_validate_json(RunLog(locate(model).run_id).text("profile.json"))
    loaded = load_model(model)
    return measure_drift(profile, *_records_and_risks(loaded, data), loaded.codes)


@step
def check_calibration(model: str, data: Path, outcomes: Path | None, external: bool) -> Calibration:
    """Against the floor that the model had to keep when it was promoted."""
    from survflow.evaluation.evaluate import evaluate
    from survflow.tracking.gate import miscalibration
    from survflow.tracking.runs import RunLog

    config = Config.model_validate_json(RunLog(locate(model).run_id).text("config.json"))
    evaluation = evaluate(load_model(model), outcomes, data=data, external=external)
    scores = evaluation.metrics[
        evaluation.metrics.metric.isin(["observed_expected", "calibration_slope", "skill"])
    ]
    return Calibration.model_validate(
        {
            "scores": scores.to_dict("records"),
            "alarms": miscalibration(scores, evaluation.cells, config.promotion.calibration_factor),
            "notes": evaluation.notes,
        }
    )


def training_profile(model: Model, cohort: Cohort) -> Profile:
    from survflow.monitoring.profile import make_profile

    if len(cohort.outcomes) > PROFILED_SUBJECTS:
        cohort = cohort.subset(cohort.outcomes.subject_id.sample(PROFILED_SUBJECTS, random_state=0))
    return make_profile(*_records_and_risks(model, cohort), model.codes)


def _records_and_risks(model: Model, data: Cohort | Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Risks at the first landmark, where old and new subjects have had the same time to gather records.

    Not through `predict`, which refuses data in another coding: here that is a finding.
    """
    import pandas as pd

    from survflow.models.asking import read_points

    card = model.card
    records, points = read_points(card, data, min(card.landmarks))
    cells = pd.MultiIndex.from_product([points["subject_id"], card.causes], names=["subject_id", "cause"])
    risk = model.incidence(records, points, [max(card.horizons)]).ravel()
    return records, cells.to_frame(index=False).assign(risk=risk)
