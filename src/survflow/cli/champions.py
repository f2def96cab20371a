"""`survflow promote`, `survflow rollback` and `survflow monitor`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from ..errors import SurvflowError
from ..services.orchestrator import orchestrator
from ..tracking.locate import locate
from .options import existing, optional, with_alias
from .output import by_metric, print_json, print_scores, print_sentences, print_table


def promote(arguments: Namespace) -> None:
    if arguments.override is not None and not arguments.override.strip():
        raise SurvflowError("An override needs a reason; it is stored on the version.")
    if arguments.outcomes and not arguments.data:
        raise SurvflowError("--outcomes goes with --data.")
    # This notes the champion too, so that if another promotion gets in first, this one fails.
    candidate = locate(with_alias(arguments.candidate, "challenger"))

    from ..tasks.promotion import promote_by_hand

    data, outcomes = optional(arguments.data), optional(arguments.outcomes)
    decision = promote_by_hand(candidate, data, outcomes, arguments.override)
    if arguments.json:
        print_json({"name": candidate.name, "promoted": decision.promoted, **dict(decision)})
    sentences = " ".join(decision.sentences(candidate.name))
    if not decision.promoted:
        raise SurvflowError(f"{sentences} To promote it anyway, give --override REASON.")
    if not arguments.json:
        print_sentences([sentences])


def rollback(arguments: Namespace) -> None:
    name = locate(with_alias(arguments.name, "champion")).name

    from ..tracking.registry import Registry

    before, after = Registry(name).roll_back(arguments.reason)
    print(f"{name}/{after} is the champion again, in place of version {before}.")


def monitor(arguments: Namespace) -> None:
    from ..config import load_config

    model = str(locate(with_alias(arguments.registered, "champion")))
    data, outcomes = existing(arguments.data), optional(arguments.outcomes)
    if arguments.retrain:
        load_config(arguments.retrain)
    with (
        redirect_stdout(sys.stderr),
        orchestrator("run", meanwhile=["survflow.flows.monitoring", "torch", "mlflow"]),
    ):
        from ..flows.monitoring import monitor as flow
        from ..services.flow_runs import call_flow

        options = {key: getattr(arguments, key) for key in ("matured", "external", "retrain")}
        findings = call_flow(flow, model=model, data=data, outcomes=outcomes, **options)
    if arguments.json:
        print_json({"alarms": findings.alarms, **dict(findings)})
        return

    drift = findings.drift
    print(f"{model} on {drift.subjects:,} subjects")
    print(
        f"Unknown codes: {drift.unknown_share:.1%} of records, {drift.usual_unknown_share:.1%} in training\n"
    )
    values = [shift for shift in drift.shifts if shift.kind == "value"]
    shown = [shift for shift in drift.shifts if shift.kind != "value"] + values[:10]
    rows = [(shift.name, f"{shift.index:.3f}", "yes" if shift.drifted else "no") for shift in shown]
    print_table(("", "stability index", "drifted"), rows)
    if calibration := findings.calibration:
        print()
        titles = {
            "observed_expected": "observed/expected",
            "calibration_slope": "slope",
            "skill": "Brier skill",
        }
        print_scores(by_metric(calibration.scores, titles))
        print_sentences(calibration.notes, "  ")
    print()
    print_sentences([f"Alarm: {alarm}" for alarm in findings.alarms] or ["No alarm."])
    if findings.retrained:
        print(f"Retraining gave version {findings.retrained}: {'' if findings.promoted else 'not '}promoted.")
