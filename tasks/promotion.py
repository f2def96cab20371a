"""Putting a version before the gate."""

from pathlib import Path

from survflow.api import load_model
from survflow.config import Config
from survflow.errors import SurvflowError
from survflow.tasks.evidence import (
    Evidence,
    against_champion,
    against_no_covariates,
    evidence_of,
    fresh_evidence,
    kept_evidence,
)
from survflow.tasks.plan import Plan
from survflow.tasks.step import step
from survflow.tracking.locate import Registered, locate
from survflow.tracking.settings import Decision


@step
def judge(plan: Plan, version: int) -> Decision:
    from survflow.tracking.registry import Registry

    registry = Registry(plan.config.name)
    if version == registry.champion():  # promoted by a run that was cut off just after
        return [decision for decision in registry.decisions() if decision.version == version][-1]
    decision = _judge(plan.config, version, registry.champion(), evidence_of(plan))
    if decision.promoted and not plan.config.promotion.automatic:
        return decision.model_copy(update={"outcome": "recommended"})
    return decision


@step
def promote(plan: Plan, decision: Decision) -> None:
    from survflow.tracking.registry import Registry

    registry = Registry(plan.config.name)
    if decision.version != registry.champion():
        registry.apply(decision)


def promote_by_hand(
    candidate: Registered, data: Path | None, outcomes: Path | None, override: str | None
) -> Decision:
    """On the cohort of the version's run, or on `data`. An override is stored with the objections."""
    from survflow.tracking.registry import Registry
    from survflow.tracking.runs import RunLog

    if candidate.version == candidate.champion:
        raise SurvflowError(f"{candidate} is the champion already.")
    config = Config.model_validate_json(RunLog(candidate.run_id).text("config.json"))
    try:
        evidence = fresh_evidence(candidate, config, data, outcomes) if data else kept_evidence(candidate)
        decision = _judge(config, candidate.version, candidate.champion, evidence)
    except SurvflowError as refusal:
        if data or not override:
            raise
        decision = Decision(
            version=candidate.version, champion=candidate.champion, outcome="refused", reasons=(str(refusal),)
        )
    if override and not decision.promoted:
        reasons = (f"Override: {override.strip().rstrip('.')}.", *decision.reasons)
        decision = decision.model_copy(update={"outcome": "overridden", "reasons": reasons})
    Registry(candidate.name).apply(decision)
    return decision


def _judge(config: Config, version: int, champion: int | None, evidence: Evidence) -> Decision:
    """Weigh a version against the champion, or against the covariate-free model if there is none."""
    from survflow.tracking import gate
    from survflow.tracking.registry import Registry

    registry, settings, assessment = Registry(config.name), config.promotion, evidence.assessment
    challenger = load_model(f"{config.name}/{version}")
    objections = [
        f"It failed the audit {audit.name}."
        for audit in assessment.audits
        if not audit.passed and (audit.blocking or audit.name not in settings.waived_audits)
    ]
    objections += gate.miscalibration(
        assessment.metrics, assessment.evaluation.cells, settings.calibration_factor
    )
    objections += gate.subgroup_failures(assessment.evaluation.subgroups, settings)
    test = against_no_covariates(assessment, evidence.fingerprint)
    if champion is not None:
        objections += gate.lost_skill(test, registry.skill(champion))
        rival = locate(f"{config.name}/{champion}")
        try:
            test = against_champion(config, challenger, rival, evidence)
        except SurvflowError as refusal:
            test, objections = (
                None,
                [f"It cannot be compared with version {champion}. {refusal}", *objections],
            )
    return gate.decide(
        version,
        champion,
        test,
        settings,
        objections=objections,
        history=registry.decisions(),
        found_signal=all(finding.name != "no_signal" for finding in challenger.card.findings),
    )
