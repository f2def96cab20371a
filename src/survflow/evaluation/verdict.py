"""What a run found, in plain words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..models.card import Card
from .audit import Audit
from .disclosure import masked
from .results import Evaluation
from .scores import select

ENOUGH_EVENTS = 100  # for a validation to be more than a rough guide
CONSTANT = "giving everyone the same risk"

Row = Mapping[Any, float]


def time_unit(card: Card) -> str:
    """What follows a time in a sentence. Numeric times are in a unit that only the user knows."""
    return " visit(s)" if card.clock == "visits" else " days" if card.reading.dated else ""


def verdict(
    evaluation: Evaluation, contrasts: pd.DataFrame, audits: Sequence[Audit], card: Card
) -> tuple[str, ...]:
    """The conclusion first, then the evidence."""
    failed = [audit.name for audit in audits if not audit.passed]
    names = ", ".join(failed).replace("_", " ")
    audited = f"Audits that need attention: {names}." if failed else "Every audit passed."
    question = evaluation.headline
    if question is None:
        return "The model could not be scored: follow-up of the test subjects reaches no horizon.", audited
    brier = contrasts[contrasts["metric"] == "brier"].set_index("baseline").to_dict("index")
    scores = select(evaluation.metrics, question).dropna(subset="value").set_index("metric").to_dict("index")

    sentences = [_conclusion(brier["kaplan_meier"], failed)]
    if c := scores.get("c_index"):
        cause = f" of cause {question.cause}" if len(card.causes) > 1 else ""
        sentences.append(
            f"At landmark {question.landmark:g} and a horizon of {question.horizon:g}{time_unit(card)}, "
            f"it gives the higher risk to the subject whose event{cause} comes first in {c['value']:.0%} of "
            f"pairs (C-index {c['value']:.2f}, 95% interval {_interval(c)}; a coin gives 0.50)."
        )
    if ratio := scores.get("observed_expected"):
        sentences.append(_calibration(ratio))
    sentences.append(_against_cox(brier["cox"]))
    if (events := int(select(evaluation.cells, question)["events"].sum())) < ENOUGH_EVENTS:
        sentences.append(
            f"These figures rest on few test events ({masked(events)}), so they are a rough guide."
        )
    return *sentences, audited


def _conclusion(brier: Row, failed_audits: Sequence[str]) -> str:
    if "future_leakage" in failed_audits:
        return "Do not use this model: it sees records from after the prediction time."
    if "label_leakage" in failed_audits:
        return "Do not trust these scores yet: something in the records seems to announce the outcome."
    if brier["high"] < 0:
        return f"On subjects it never saw, the model is more accurate than {CONSTANT}."
    if brier["low"] > 0:
        return f"Do not use this model: it is less accurate than {CONSTANT}."
    return f"The test subjects do not show that the model beats {CONSTANT}."


def _calibration(ratio: Row) -> str:
    found = f"{ratio['value']:.2f} events occurred for each one predicted ({_interval(ratio)})"
    if ratio["low"] > 1:
        return f"Its risks are too low on average: {found}."
    if ratio["high"] < 1:
        return f"Its risks are too high on average: {found}."
    return f"Its average risk is consistent with what happened: {found}."


def _against_cox(brier: Row) -> str:
    found = f"a Cox model (mean Brier score {brier['first']:.3f} against {brier['second']:.3f})"
    if brier["high"] < 0:
        return f"Over all landmarks and horizons, it is more accurate than {found}."
    if brier["low"] > 0:
        return f"Over all landmarks and horizons, it is less accurate than {found}."
    return f"Over all landmarks and horizons, it does not clearly differ from {found}."


def _interval(score: Row) -> str:
    return f"{score['low']:.2f} to {score['high']:.2f}"
