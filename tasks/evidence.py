"""What the gate decides on: paired tests on subjects that neither model trained on."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from survflow.api import load_model
from survflow.config import Config
from survflow.errors import SurvflowError
from survflow.tasks.plan import Plan, run_folder
from survflow.tracking.locate import Registered
from survflow.tracking.settings import PairedTest

if TYPE_CHECKING:
    import pandas as pd

    from survflow.cohort.cohort import Cohort
    from survflow.evaluation.assess import Assessment
    from survflow.models.card import Card
    from survflow.models.model import Model


class Evidence(NamedTuple):
    test: Cohort
    assessment: Assessment  # of the challenger
    fingerprint: str  # of the whole cohort


def evidence_of(plan: Plan) -> Evidence:
    from survflow.evaluation.assess import Assessment

    return Evidence(plan.split()[1], Assessment.load(plan.assessment), plan.fingerprint)


def kept_evidence(version: Registered) -> Evidence:
    file = run_folder(version.name, version.run_id) / "plan.json"
    plan = Plan.model_validate_json(file.read_bytes()) if file.exists() else None
    if not (plan and plan.cohort.exists() and plan.assessment.exists()):
        raise SurvflowError(f"This home does not hold the cohort of {version}; give it with --data.")
    return evidence_of(plan)


def fresh_evidence(version: Registered, config: Config, data: Path, outcomes: Path | None) -> Evidence:
    from survflow.cohort.read import read_cohort
    from survflow.cohort.splits import split_cohort
    from survflow.evaluation.assess import assess

    model, cohort = load_model(str(version)), read_cohort(data, outcomes, settings=config.cohort)
    fingerprint = cohort.fingerprint()
    train, test = split_cohort(cohort, config.split)
    test = _unseen(test, version, model.card, fingerprint)
    return Evidence(test, assess(model, train, test, config.evaluation), fingerprint)


def against_no_covariates(assessment: Assessment, fingerprint: str) -> PairedTest | None:
    contrasts = assessment.contrasts
    brier = contrasts[(contrasts.baseline == "kaplan_meier") & (contrasts.metric == "brier")]
    return _paired_test(brier, assessment.evaluation.subjects, fingerprint)


def against_champion(
    config: Config, challenger: Model, champion: Registered, evidence: Evidence
) -> PairedTest | None:
    """At the champion's landmarks and horizons: those that a run chooses by itself move as the data grows."""
    from survflow.evaluation.compare import paired_difference

    rival = load_model(str(champion))
    _require_one_question(config, challenger.card, rival.card)
    test = _unseen(evidence.test, champion, rival.card, evidence.fingerprint)
    overall = paired_difference(
        challenger,
        rival,
        test,
        landmarks=rival.card.landmarks,
        horizons=rival.card.horizons,
        settings=config.evaluation,
    ).overall
    return _paired_test(overall[overall.index == "brier"], len(test.outcomes), evidence.fingerprint)


def _require_one_question(config: Config, new: Card, old: Card) -> None:
    differences = {
        "how they count time": new.clock != old.clock,
        "the outcome that they predict": new.causes != old.causes
        or not new.reading.same_question(old.reading),
        "their landmarks": config.landmarks and new.landmarks != old.landmarks,
        "their horizons": config.horizons and new.horizons != old.horizons,
        "the rule that holds out test subjects": new.split != old.split,
    }
    if found := [name for name, differs in differences.items() if differs]:
        raise SurvflowError(f"They differ in {' and '.join(found)}; another question needs another --name.")


def _unseen(test: Cohort, version: Registered, card: Card, fingerprint: str) -> Cohort:
    """An id never changes sides, but a subject's site, origin or MEDS split may, between exports."""
    import pandas as pd

    if (card.split and card.split.by == "subject") or card.fingerprint == fingerprint:
        return test
    file = run_folder(version.name, version.run_id) / "training_subjects.parquet"
    if not file.exists():
        raise SurvflowError(f"This home does not hold the list of the subjects that {version} trained on.")
    ids = test.outcomes.subject_id
    return test.subset(ids[~ids.astype(str).isin(pd.read_parquet(file).subject_id.astype(str))])


def _paired_test(scores: pd.DataFrame, subjects: int, fingerprint: str) -> PairedTest | None:
    rows: list[dict[Any, float]] = scores[["first", "second", "standard_error"]].to_dict("records")
    if not rows or not all(map(math.isfinite, rows[0].values())):
        return None
    brier, to_beat, error = rows[0].values()
    return PairedTest(
        brier=brier,
        brier_to_beat=to_beat,
        standard_error=error,
        subjects=subjects,
        fingerprint=fingerprint,
    )
