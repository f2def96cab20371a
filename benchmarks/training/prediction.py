"""The default model's prediction from raw tables: many subjects against the forest, and one alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import survflow
from survflow.synthetic.simulate import simulate

from . import peers
from .static import static_table
from .timing import median_seconds, row

TRAINED, ASKED, TARGET, ONE_SUBJECT_SECONDS = 2000, 10_000, 2, 0.010


def records(subjects: int, seed: int):
    """Few codes, as the forest's features slow down with many."""
    simulation = simulate(subjects=subjects, seed=seed, irrelevant_codes=20, truth_subjects=0)
    common = ~simulation.records.code.str.contains("rare")
    return simulation.records[common].astype({"code": str}), simulation.outcomes


def measure(python: str, folder: Path, repeats: int) -> Iterator[dict]:
    for name, draw in {"long records": records, "a static table": static_table}.items():
        (data, outcomes), new = draw(TRAINED, 0), draw(ASKED, 1)[0]
        new = new[~(new.time > 0)] if "time" in new else new
        for table, frame in {"data": data, "outcomes": outcomes, "new": new}.items():
            frame.to_parquet(folder / f"{table}.parquet")
        theirs = peers.run(python, "prediction", folder, repeats)["rsf"]

        cohort = survflow.read_cohort(data, outcomes)
        survflow.fit(cohort, landmarks=peers.LANDMARKS, horizons=peers.HORIZONS).save(folder / "model")
        predict = partial(survflow.load_model(folder / "model").predict, at=0)
        ours = median_seconds(partial(predict, new), repeats)
        yield row(f"predict {ASKED:,} subjects from {name}", "random survival forest", theirs, ours, TARGET)
        ours = median_seconds(partial(predict, new[new.subject_id == 0]), 200)
        yield row(f"predict one subject from {name}", "the 10 ms target", ONE_SUBJECT_SECONDS, ours, 1)
