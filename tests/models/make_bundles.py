"""Write the bundles of the current format, with the risks that they must keep giving.

Run it once, when the format number changes. Bundles of earlier formats are never rewritten.
"""

from pathlib import Path

import survflow
from survflow.models.bundle import FORMAT
from survflow.synthetic.simulate import simulate

SMALL = {"trials": 1, "epochs": 2, "width": 4, "embedding": 4, "bins": 6}
MODELS = {
    "auto": {"trials": 3},
    "linear_cox": {"encoder": "linear", "head": "cox", **SMALL},
    "mlp_aft": {"encoder": "mlp", "head": "aft", **SMALL},
    "lstm_deephit": {"encoder": "lstm", "head": "deephit", "summaries": False, **SMALL},
    "transformer_drsa": {"encoder": "transformer", "head": "drsa", "summaries": False, **SMALL},
    "mlp_piecewise": {"encoder": "mlp", "head": "piecewise_exponential", **SMALL},
}

if __name__ == "__main__":
    folder = Path(__file__).with_name("bundles") / f"format_{FORMAT}"
    folder.mkdir()
    knobs = {"causes": 2, "irrelevant_codes": 0, "truth_subjects": 0}
    training, records = simulate(subjects=150, **knobs), simulate(subjects=4, seed=1, **knobs).records
    records.to_csv(folder / "records.csv", index=False)
    for name, options in MODELS.items():
        cohort = survflow.read_cohort(training.records, training.outcomes)
        model = survflow.fit(cohort, landmarks=[0, 2], horizons=[1, 3], **options)
        model.save(folder / name)
        model.predict(folder / "records.csv", at=1.5, horizons=[0.4, 3]).to_csv(
            folder / name / "risks.csv", index=False
        )
