"""A model card under the headings of TRIPOD+AI, filled in where the run knows the answer."""

from __future__ import annotations

from collections.abc import Iterable

from ...cohort.cohort import Cohort
from ...cohort.splits import SplitRule
from ...models.card import Card
from ..assess import Assessment
from ..disclosure import masked
from ..verdict import time_unit

FORMATS = {
    "long": "A long table of records",
    "wide": "A table with one row for each visit",
    "subjects": "A table with one row for each subject",
    "start_stop": "A table of start-stop rows",
    "meds": "A MEDS folder",
    "omop": "An OMOP export",
    "synthea": "A Synthea export",
}
LEFT_TO_AUTHORS = (
    "The clinical context and intended users, the setting and its dates, treatments, how outcomes were assessed and "
    "whether blindly, ethical approval, funding, conflicts of interest, protocol and registration, data and code "
    "sharing, and patient and public involvement."
)


def model_card(
    card: Card, codes: int, cohort: Cohort, assessment: Assessment, *, cross_validated: bool
) -> dict[str, str]:
    """Heading -> text."""
    unit, settings, outcomes = time_unit(card), card.reading.settings, cohort.outcomes
    members = ", ".join(dict.fromkeys(trial.member for trial in card.trials if trial.weight > 0))
    subgroups = ", ".join(assessment.evaluation.subgroups["column"].unique())
    outcome = (
        f"The first of these codes: {', '.join(settings.outcome_codes)}." if settings.outcome_codes else ""
    )
    return {
        "Objective": f"To predict the risk of an event within {_listed(card.horizons)}{unit}, from a subject's record "
        f"up to the prediction time. It was tuned and scored at landmarks {_listed(card.landmarks)}.",
        "Data": f"{FORMATS[card.reading.format]}, with {masked(len(cohort.records))} records, and times "
        f"{'as dates, counted in days' if card.reading.dated else 'as numbers'} from each subject's origin.",
        "Participants": f"{masked(len(outcomes))} subjects, after the rules under Cohort flow. "
        + ("Entry is delayed for some; a subject counts from then on." if "entry" in outcomes else ""),
        "Outcome": f"{outcome or 'Time to the event, as the data states it.'} "
        + (
            f"There are {len(card.causes)} competing causes."
            if len(card.causes) > 1
            else "There is one cause."
        ),
        "Predictors": f"{codes:,} codes and measurements, with their timing. Only records up to and including the "
        "prediction time are used. The vocabulary and all scaling were fitted on the training subjects.",
        "Sample size": "All the subjects given were used, with no calculation beforehand. Cohort flow has the counts.",
        "Missing data": "Nothing is imputed. That a value was not recorded is an input to the model.",
        "Analytical methods": f"{len(card.trials)} candidates were trained on a censored likelihood and compared out "
        f"of fold, with seed {card.seed}." + (f" The model is made of: {members}." if members else ""),
        "Class imbalance": "There was no resampling or reweighting, which would distort the risks.",
        "Fairness": f"Scores are given by {subgroups}." if subgroups else "No subgroup was examined.",
        "Model output": f"The probability of each cause within any horizon up to {card.longest_horizon:g}{unit}, "
        "given no event so far. No threshold for action is built in.",
        "Training versus evaluation": f"{_split(card.split)} The test subjects played no part in tuning."
        + (" The whole procedure was also cross-validated." if cross_validated else ""),
        "Performance": " ".join(assessment.verdict),
        "Limitations": "The scores come from one data source; validate the model where it is to be used. They assume "
        "that censoring is unrelated to the outcome, given what the weights depend on. Importance describes the "
        "model, not causes of disease.",
        "Left to the authors": LEFT_TO_AUTHORS,
    }


def _listed(times: Iterable[float]) -> str:
    return ", ".join(f"{time:g}" for time in times)


def _split(rule: SplitRule | None) -> str:
    if rule is None:
        return "The test subjects were chosen by the user."
    return {
        "subject": f"A hash of the id holds out {rule.test_share:.0%} of the subjects.",
        "meds": f"The data's own splits {', '.join(rule.test_splits)} are held out.",
        "calendar": f"Subjects with an origin from {rule.test_from} on are held out.",
        "site": f"These sites are held out: {', '.join(rule.test_sites)}.",
    }[rule.by]
