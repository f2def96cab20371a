"""Scoring on the test subjects, and the report."""

from survflow.services.identity import code_version
from survflow.tasks.plan import Plan
from survflow.tasks.step import logger, step
from survflow.tracking.settings import Decision
from survflow.whole import whole_folder


@step
def evaluate(plan: Plan) -> None:
    import pandas as pd

    from survflow.cohort.tables import write_table
    from survflow.evaluation.assess import assess
    from survflow.models.model import Model
    from survflow.tracking.runs import RunLog

    logger.info("Scoring on the test subjects")
    truth_file = plan.cohort / "truth.parquet"
    truth = pd.read_parquet(truth_file) if plan.config.has_truth else None
    assessment = assess(Model.load(plan.bundle), *plan.split(), plan.config.evaluation, truth=truth)
    write_table(assessment.risks, plan.risks)

    run = RunLog(plan.run_id)
    run.log_scores(assessment.metrics)
    for baseline, scores in assessment.baselines.groupby("model"):
        run.log_scores(scores, prefix=f"{baseline}/")
    run.log_text("metrics.csv", assessment.metrics.to_csv(index=False))
    with whole_folder(plan.assessment) as partial:
        assessment.save(partial)


@step
def cross_validate(plan: Plan) -> None:
    """Of the whole procedure, where the cohort is too small for one test split to say much."""
    from survflow.cohort.cohort import Cohort
    from survflow.evaluation import crossvalidate
    from survflow.models.model import Model
    from survflow.tracking.runs import RunLog

    config, folds = plan.config, plan.config.evaluation.folds
    is_wanted = plan.counts["subjects"] < crossvalidate.SMALL_COHORT if folds == "auto" else folds > 0
    with whole_folder(plan.cross_validation) as partial:
        if not is_wanted:
            return
        logger.info("Cross-validating the whole procedure (evaluation.folds=0 skips this)")
        cohort, model = Cohort.load(plan.cohort), Model.load(plan.bundle)
        scores = crossvalidate.cross_validate(cohort, model, config.model, config.evaluation)
        if scores is not None:
            scores.to_parquet(partial / "scores.parquet")
            RunLog(plan.run_id).log_scores(scores, prefix="cross_validated/")


@step
def report(plan: Plan, decision: Decision) -> None:
    from survflow.cohort.cohort import Cohort
    from survflow.evaluation.assess import Assessment
    from survflow.evaluation.report.page import write_report
    from survflow.models.model import Model
    from survflow.synthetic.checks import SimulationChecks
    from survflow.tracking.runs import RunLog
    from survflow.validation.result import Validation

    logger.info("Writing the report")
    file = plan.cohort / "checks.json"
    checks = SimulationChecks.model_validate_json(file.read_bytes()).checks if file.exists() else ()
    write_report(
        plan.report,
        Model.load(plan.bundle),
        Assessment.load(plan.assessment),
        cohort=Cohort.load(plan.cohort),
        name=plan.config.name,
        validation=Validation.model_validate_json((plan.cohort / "validation.json").read_bytes()),
        simulation_checks=checks,
        cross_validation=plan.cross_validated_scores(),
        decision=decision.sentences(plan.config.name),
        provenance={
            "Version": f"{plan.config.name}/{decision.version}",
            "MLflow run": plan.run_id,
            "Data fingerprint": plan.fingerprint,
            "Code version": code_version(),
        },
    )
    RunLog(plan.run_id).log_file(plan.report)
