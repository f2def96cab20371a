"""What a run found, in plain words."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ..models.card import Card
from .audit import Audit
from .disclosure import masked
from .results import Evaluation
from .scores import select

ENOUGH_EVENTS = 100  # for a validation to be more than a rough guide
BASELINES = {"kaplan_meier": "giving everyone the same risk", "cox": "a Cox model on the same records"}


def time_unit(card: Card) -> str:
    """What follows a time in a sentence. Numeric times are in a unit that only the user knows."""
    return " visits" if card.clock == "visits" else " days" if card.reading.dated else ""


def verdict(
    evaluation: Evaluation, contrasts: pd.DataFrame, audits: Sequence[Audit], unit: str
) -> tuple[str, ...]:
    """The conclusion first, then the evidence. `unit` follows a time, as in " days"."""
    failed = [audit.name.replace("_", " ") for audit in audits if not audit.passed]
    question = evaluation.headline
    if question is None:
        return ("The model could not be scored: follow-up of the test subjects reaches no horizon.",)
    brier = contrasts[contrasts["metric"] == "brier"].set_index("baseline")
    sentences = [_conclusion(brier.loc["kaplan_meier"], audits)]

    scores = select(evaluation.metrics, question).set_index("metric").dropna(subset="value")
    if "c_index" in scores.index:
        c = scores.loc["c_index"]
        cause = f" of cause {question.cause}" if evaluation.metrics["cause"].nunique() > 1 else ""
        sentences.append(
            f"At landmark {question.landmark:g} and a horizon of {question.horizon:g}{unit}, it gives the higher "
            f"risk to the subject whose event{cause} comes first in {c['value']:.0%} of pairs "
            f"(C-index {c['value']:.2f}, 95% interval {c['low']:.2f} to {c['high']:.2f}; a coin gives 0.50)."
        )
    if "observed_expected" in scores.index:
        sentences.append(_calibration(scores.loc["observed_expected"]))
    if "cox" in brier.index:
        cox = brier.loc["cox"]
        how = (
            "more accurate than"
            if cox["high"] < 0
            else "less accurate than"
            if cox["low"] > 0
            else "not clearly different from"
        )
        sentences.append(
            f"It is {how} {BASELINES['cox']} (mean Brier score {cox['first']:.3f} against {cox['second']:.3f})."
        )
    if (events := int(select(evaluation.cells, question)["events"].sum())) < ENOUGH_EVENTS:
        sentences.append(
            f"These figures rest on few test events ({masked(events)}), so take them as a rough guide."
        )
    sentences.append(f"Audits that need attention: {', '.join(failed)}." if failed else "Every audit passed.")
    return tuple(sentences)


def _conclusion(against_constant: pd.Series, audits: Sequence[Audit]) -> str:
    failed = {audit.name for audit in audits if not audit.passed}
    if "future_leakage" in failed:
        return "Do not use this model: it sees records from after the prediction time."
    if "label_leakage" in failed:
        return "Do not trust these scores yet: something in the records seems to announce the outcome."
    if against_constant["high"] < 0:
        return f"On subjects it never saw, the model is more accurate than {BASELINES['kaplan_meier']}."
    if against_constant["low"] > 0:
        return f"Do not use this model: it is less accurate than {BASELINES['kaplan_meier']}."
    return f"The test subjects do not show that the model beats {BASELINES['kaplan_meier']}."


def _calibration(ratio: pd.Series) -> str:
    found = f"{ratio['value']:.2f} events occurred for each one predicted ({ratio['low']:.2f} to {ratio['high']:.2f})"
    if ratio["low"] > 1:
        return f"Its risks are too low on average: {found}."
    if ratio["high"] < 1:
        return f"Its risks are too high on average: {found}."
    return f"Its average risk agrees with what happened: {found}."
