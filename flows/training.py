"""From patient records to a registered model."""

from prefect import flow

from survflow.config import load_config
from survflow.services.locks import shared_lock
from survflow.tasks.cohorts import check_correlations, generate, read, validate
from survflow.tasks.evaluation import cross_validate, evaluate, report
from survflow.tasks.parallel import run_trials_on_dask
from survflow.tasks.plan import Plan, make_plan
from survflow.tasks.promotion import judge, promote
from survflow.tasks.registration import Summary, end_run, recall, register, summarise
from survflow.tasks.training import study_name, tune


@flow(name="train", persist_result=False)
def train(config: str | None = None, overrides: list[str] | None = None) -> Summary:
    """Read or simulate a cohort, validate it, tune, score, register, and promote if the gate agrees."""
    settings = load_config(config, overrides or [])
    with shared_lock(f"run of {settings.name}"):
        if settings.data is None:
            cohort = generate(settings)
            check_correlations(settings, cohort)
        else:
            cohort = read(settings, settings.data)
        validate(cohort)
        plan = make_plan(settings, cohort)
        if plan.done_before:
            return recall(plan)
        try:
            summary = _carry_out(plan)
        except Exception:
            end_run(plan, "FAILED")
            raise
        end_run(plan, "FINISHED")
        return summary


def _carry_out(plan: Plan) -> Summary:
    if not plan.bundle.exists():
        with shared_lock(f"run of the study {study_name(plan)}"):
            if plan.config.study.is_parallel:
                run_trials_on_dask(plan)
            tune(plan)
    if not plan.assessment.exists():
        evaluate(plan)
    if not plan.cross_validation.exists():
        cross_validate(plan)
    version = register(plan)
    decision = judge(plan, version)
    report(plan, decision)
    summary = summarise(plan, decision)
    promote(plan, decision)  # last, so that any failure leaves the champion as it was
    return summary
