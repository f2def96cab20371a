"""`survflow predict`, `evaluate`, `explain` and `compare`."""

from __future__ import annotations

import logging
import re
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..api import load_model, model_or_risks
from ..errors import SurvflowError
from ..tracking.locate import locate
from .options import existing, moment, optional, output, times
from .output import HEADLINE, by_metric, estimate, print_json, print_scores, print_sentences, print_table

if TYPE_CHECKING:
    from ..models.model import Model

logger = logging.getLogger(__name__)

_OF_FILES = ("columns", "encoding", "sheet", "decimal", "day_first", "missing")


def predict(arguments: Namespace) -> None:
    data, at = existing(arguments.data), moment(arguments.at)
    out = output(arguments.out, data, at)
    model = _reading_as_told(load_model(arguments.model), arguments.set)
    risks = model.predict(data, at=at, horizons=times(arguments.horizons))

    from ..cohort.tables import write_table

    write_table(risks, out)
    logger.info(
        "Wrote %s risks for %s subjects to %s", f"{len(risks):,}", f"{risks.subject_id.nunique():,}", out
    )


def _reading_as_told(model: Model, changes: list[str]) -> Model:
    """New files may be saved otherwise than the model's own were, but its question cannot change."""
    if not changes:
        return model
    from ..config import load_config

    config, reading = load_config(None, ["data=.", *changes]), model.card.reading
    if config.model_fields_set - {"name", "data", "cohort"} or config.cohort.model_fields_set - set(
        _OF_FILES
    ):
        raise SurvflowError(f"Here --set takes only these keys, under `cohort.`: {', '.join(_OF_FILES)}.")
    settings = reading.settings.changed_by(config.cohort)
    return model.with_card(reading=reading.model_copy(update={"settings": settings}))


def evaluate(arguments: Namespace) -> None:
    from ..cohort.tables import write_table
    from ..config import load_config
    from ..evaluation.evaluate import evaluate as score

    config = load_config(None, ["data=.", *arguments.set])  # only its `evaluation` and `cohort` are used
    data, outcomes, source = (
        optional(arguments.data),
        optional(arguments.outcomes),
        model_or_risks(arguments.source),
    )
    out = arguments.out and output(
        arguments.out, data, outcomes, source if isinstance(source, Path) else None
    )
    evaluation = score(
        source,
        outcomes,
        data=data,
        landmarks=times(arguments.landmarks),
        horizons=times(arguments.horizons),
        external=arguments.external,
        settings=config.evaluation,
        data_settings=config.cohort if "cohort" in config.model_fields_set else None,
    )
    if out:
        write_table(evaluation.metrics, out)
    rows, subgroups = evaluation.metrics.to_dict("records"), evaluation.subgroups.to_dict("records")
    if arguments.json:
        about = {key: getattr(evaluation, key) for key in ("subjects", "weights", "notes")}
        print_json(about | {"metrics": rows, "subgroups": subgroups})
        return
    print(f"{evaluation.subjects:,} subjects, with 95% intervals")
    print_scores(by_metric(rows))
    for group in dict.fromkeys((row["column"], row["level"]) for row in subgroups):
        print_sentences(["{} = {}".format(*group)])
        print_scores(by_metric([row for row in subgroups if (row["column"], row["level"]) == group]))
    reasons = {row["reason"] for row in rows if row["metric"] in HEADLINE and isinstance(row["reason"], str)}
    print_sentences(
        [*evaluation.notes, *(f"Not estimable: {reason}" for reason in sorted(reasons) if reason)]
    )


def explain(arguments: Namespace) -> None:
    from ..evaluation.explain import explain as explain_subject

    explanation = explain_subject(
        load_model(arguments.model),
        existing(arguments.data),
        arguments.subject,
        at=moment(arguments.at),
        horizon=arguments.horizon,
        cause=arguments.cause,
    )
    trajectory, changes = explanation.trajectory, explanation.changes
    if arguments.json:
        tables = {"trajectory": trajectory.to_dict("records"), "changes": changes.to_dict("records")}
        print_json(vars(explanation) | tables)
        return
    print(f"Risk of cause {explanation.cause} within {explanation.horizon:g}")
    print_table(
        ("prediction time", "risk"),
        [(row.prediction_time, f"{row.risk:.3f}") for row in trajectory.itertuples()],
    )
    print(f"\nWhat moved it from {explanation.previous_risk:.3f} to {explanation.risk:.3f}")
    moves = [(row.code, row.numeric_value, f"{row.effect:+.3f}") for row in changes.itertuples()]
    print_table(
        ("record", "value", "effect"), [*moves, ("(time passing)", "", f"{explanation.time_effect:+.3f}")]
    )


def compare(arguments: Namespace) -> None:
    if arguments.data:
        _compare_on_data(arguments)
        return
    if arguments.outcomes or arguments.external:
        raise SurvflowError("--outcomes and --external go with --data.")

    from ..tracking.runs import RunLog

    runs = {
        model: RunLog(model if re.fullmatch("[0-9a-f]{32}", model) else locate(model).run_id).summary()
        for model in arguments.models
    }
    if arguments.json:
        print_json({model: summary["metrics"] for model, summary in runs.items()})
        return
    for metric, title in HEADLINE.items():
        print(title)
        print_scores(
            {model: [row for row in run["metrics"] if row["metric"] == metric] for model, run in runs.items()}
        )
    print("Each is on its own run's test subjects. For a paired test of two models, give --data.")


def _compare_on_data(arguments: Namespace) -> None:
    from ..cohort.read import read_cohort
    from ..evaluation.compare import paired_difference
    from ..evaluation.external import unseen_subjects

    if len(arguments.models) != 2:
        raise SurvflowError("A paired test on --data takes exactly two models.")
    first, second = map(load_model, arguments.models)
    if not first.card.reading.same_question(second.card.reading):
        raise SurvflowError(
            "The two models define their origins or outcomes differently, so they are not compared."
        )
    if first.card.split != second.card.split and not arguments.external:
        raise SurvflowError(
            "The two models hold out their test subjects by different rules. Compare them on subjects that "
            "neither has seen, with --external."
        )
    cohort = read_cohort(existing(arguments.data), optional(arguments.outcomes), reading=first.card.reading)
    (_, note), (test, _) = (unseen_subjects(model, cohort, arguments.external) for model in (first, second))
    comparison = paired_difference(first, second, test)
    overall = comparison.overall.to_dict("index")
    if arguments.json:
        print_json(
            {"subjects": len(test.outcomes), "overall": overall, "cells": comparison.cells.to_dict("records")}
        )
        return
    rows = [
        (title, f"{row['first']:.3f}", f"{row['second']:.3f}", estimate({"value": row["difference"], **row}))
        for metric, title in HEADLINE.items()
        if (row := overall.get(metric))
    ]
    print_table(("mean over cells", *arguments.models, "difference (95% interval)"), rows)
    print_sentences([note])
