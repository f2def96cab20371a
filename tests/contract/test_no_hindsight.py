"""Where records say nothing of the outcome, the length of a record still does, in hindsight."""

import pytest

import survflow
from survflow.synthetic.simulate import simulate

SMALL = {"trials": 1, "width": 16, "epochs": 8}


@pytest.mark.parametrize(
    ("trend", "options"),
    [
        (0, {"encoder": "lstm", "head": "cox", **SMALL}),
        (0, {"encoder": "lstm", "head": "logistic_hazard", **SMALL}),
        (0, {"encoder": "transformer", "head": "deephit", **SMALL}),
        (-0.3, {"trials": 2}),
    ],
    ids=["lstm+cox", "lstm+logistic_hazard", "transformer+deephit", "auto, falling hazard"],
)
def test_neither_a_long_record_nor_a_quiet_spell_biases_the_risk(trend, options):
    """With delayed entry, and dropout that depends on age. A half's sampling error is about 0.02."""
    knobs = {
        "signal": 0,
        "base_hazard": 0.4,
        "delayed_entry": 1,
        "censoring_rate": 0.6,
        "censoring_dependence": 0.7,
    }
    simulation = simulate(hazard_trend=trend, irrelevant_codes=0, truth_paths=1, **knobs)
    records = simulation.records[~simulation.records.code.str.contains("rare")]
    cohort = survflow.read_cohort(records, simulation.outcomes)
    model = survflow.fit(cohort, landmarks=[0, 2], horizons=[1, 3], **options)
    for landmark in (0, 2):
        risks = model.predict(records, at=landmark).merge(simulation.truth.rename(columns={"risk": "truth"}))
        for column in ("n_records", "time_since_last_record"):
            halves = [risks.horizon, risks[column] > risks[column].median()]
            assert (risks.risk - risks.truth).groupby(halves).mean().abs().max() < 0.06
