"""Registering a run's model, and closing the run."""

from contextlib import suppress
from pathlib import Path

from pydantic import ConfigDict

from survflow.errors import SurvflowError
from survflow.services.identity import code_version
from survflow.settings import Settings
from survflow.tasks.evidence import against_no_covariates
from survflow.tasks.plan import Plan, halves
from survflow.tasks.step import logger, step
from survflow.tracking.settings import Decision
from survflow.whole import write_whole


class Score(Settings):
    """An empty value could not be estimated."""

    model_config = ConfigDict(extra="ignore")

    landmark: float
    horizon: float
    cause: int
    metric: str
    value: float | None
    low: float | None
    high: float | None


class Summary(Settings):
    """What a run found. It holds no patient's id or value."""

    run_id: str
    name: str
    decision: Decision
    cohort: dict[str, int]  # subjects, records, events
    metrics: tuple[Score, ...]
    others: dict[str, tuple[Score, ...]]  # the baselines', and the cross-validated
    verdict: tuple[str, ...]
    warnings: tuple[str, ...]
    report: Path
    risks: Path
    unchanged: bool = False  # the same data, config and code had been run before


@step
def register(plan: Plan) -> int:
    from survflow.evaluation.assess import Assessment
    from survflow.models.model import Model
    from survflow.tasks.monitoring import training_profile
    from survflow.tracking.registry import Registry
    from survflow.tracking.runs import RunLog

    model, assessment = Model.load(plan.bundle), Assessment.load(plan.assessment)
    audits = assessment.audits
    if faults := [audit.message for audit in audits if audit.blocking and not audit.passed]:
        raise SurvflowError(" ".join(["The model failed an audit, and was not registered.", *faults]))
    run = RunLog(plan.run_id)
    run.log_text("profile.json", training_profile(model, plan.split()[0]).model_dump_json())
    tags = {"data_fingerprint": plan.fingerprint, "code_version": code_version()}
    tags |= {f"audit.{audit.name}": audit.model_dump_json(exclude={"name"}) for audit in audits}
    if skill := against_no_covariates(assessment, plan.fingerprint):
        tags["skill"] = skill.model_dump_json()
    version = Registry(plan.config.name).register(plan.bundle, model.card, run, tags)
    logger.info("Registered %s/%d", plan.config.name, version)
    return version


@step
def summarise(plan: Plan, decision: Decision) -> Summary:
    from survflow.evaluation.assess import Assessment
    from survflow.models.model import Model
    from survflow.tracking.runs import RunLog

    assessment = Assessment.load(plan.assessment)
    warnings = [f"{finding.message} {finding.remedy}" for finding in Model.load(plan.bundle).card.findings]
    warnings += [audit.message for audit in assessment.audits if not audit.passed]
    others = dict(list(assessment.baselines.groupby("model")))
    if (folds := plan.cross_validated_scores()) is not None:
        others["cross_validated"] = folds.dropna(subset="metric")
    summary = Summary.model_validate(
        {
            "run_id": plan.run_id,
            "name": plan.config.name,
            "decision": decision,
            "cohort": plan.counts,
            "metrics": assessment.metrics.to_dict("records"),
            "others": {name: rows.to_dict("records") for name, rows in others.items()},
            "verdict": assessment.verdict,
            "warnings": warnings,
            "report": plan.report,
            "risks": plan.risks,
        }
    )
    RunLog(plan.run_id).log_text("summary.json", summary.model_dump_json())
    return summary


@step
def recall(plan: Plan) -> Summary:
    """The summary of a run that was finished before, perhaps on another machine."""
    from survflow.tracking.runs import RunLog

    logger.info("Data, config and code are unchanged, so nothing is retrained")
    run = RunLog(plan.run_id)
    if not plan.report.exists():
        write_whole(plan.report, run.text(plan.report.name))
    summary = Summary.model_validate_json(run.text("summary.json"))
    return summary.model_copy(update={"unchanged": True, "report": plan.report, "risks": plan.risks})


def end_run(plan: Plan, status: str) -> None:
    """Never fails: a run left open is taken up again by the same command, which then closes it."""
    from survflow.tracking.runs import RunLog

    halves.cache_clear()
    with suppress(OSError):
        RunLog(plan.run_id).end(status)
