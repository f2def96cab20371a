"""`survflow run`."""

from __future__ import annotations

import logging
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from ..config import load_config
from ..services.orchestrator import orchestrator
from .options import overrides
from .output import by_metric, counted, print_json, print_scores, print_sentences

if TYPE_CHECKING:
    from ..tasks.registration import Summary

logger = logging.getLogger(__name__)

# In the order in which a run needs them.
_HEAVY_IMPORTS = (
    "survflow.flows.training",
    "survflow.tracking.registry",
    "survflow.cohort.read",
    "survflow.training.search",
    "survflow.validation.validate",
    "survflow.evaluation.assess",
    "survflow.evaluation.report.page",
)
_OTHERS = {"cox": "Cox's C", "truth": "true risk's C", "cross_validated": "cross-validated C"}


def run(arguments: Namespace) -> None:
    changes = overrides(arguments)
    load_config(arguments.config, changes)  # so that a mistake is refused before anything starts
    logger.info("Starting")
    with redirect_stdout(sys.stderr), orchestrator("run", meanwhile=_HEAVY_IMPORTS):
        from ..flows.training import train
        from ..services.flow_runs import call_flow

        summary = call_flow(train, config=arguments.config, overrides=changes)
        if arguments.json:
            _print_summary(summary)
    if not arguments.json:
        _print_summary(summary)
        return
    print_json(
        {
            "run_id": summary.run_id,
            "model": {"name": summary.name, "version": summary.decision.version},
            "promoted": summary.decision.promoted and not summary.unchanged,
            "report": summary.report,
            "cohort": summary.cohort,
            "metrics": summary.metrics,
        }
    )


def _print_summary(summary: Summary) -> None:
    reference = f"{summary.name}/{summary.decision.version}"
    print(f"\n{summary.name}: {counted(summary.cohort)}\n")
    columns = by_metric(
        [dict(score) for score in summary.metrics], {"c_index": "Uno's C", "skill": "Brier skill"}
    )
    for other, title in _OTHERS.items():
        if scores := summary.others.get(other):
            columns |= by_metric([dict(score) | {"low": None} for score in scores], {"c_index": title})
    print_scores(columns)
    print("  On the test subjects, with 95% intervals. Kaplan-Meier has a C of 0.5 and a skill of 0.\n")
    print_sentences([*summary.verdict, *(f"Warning: {warning}" for warning in summary.warnings)])
    if summary.unchanged:
        print_sentences([f"Nothing has changed since {reference} was trained, so no alias was moved."])
    else:
        print_sentences([" ".join(summary.decision.sentences(summary.name))])
    print(f"\nReport:     {summary.report}\nTest risks: {summary.risks}")
