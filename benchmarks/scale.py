"""The whole pipeline on a large cohort and on a tenth of it: `python -m benchmarks.scale [--subjects N]`."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet

from .bench import SURVFLOW, Bench
from .tables import print_table, print_verdict

MOST_GB, MOST_GROWTH = 12, 12


def measure(subjects: int) -> dict[str, float]:
    """From Parquet files to a registered model, with three trials."""
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        bench.run(SURVFLOW, "generate", f"--subjects={subjects}", "--seed=3", "--out=data")
        files = ("--data=data/records.parquet", "--outcomes=data/outcomes.parquet")
        question = ("--landmarks=0,2", "--horizons=1,3", "--set=model.trials=3")
        seconds, megabytes = bench.run(SURVFLOW, "run", *files, *question)
        records = pyarrow.parquet.read_metadata(Path(folder, "data", "records.parquet")).num_rows
    return {"subjects": subjects, "records": records, "seconds": seconds, "peak GB": megabytes / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=1_000_000)
    subjects = parser.parse_args().subjects
    small, large = measure(subjects // 10), measure(subjects)
    print_table(pd.DataFrame([small, large]), ".1f")
    growth = large["seconds"] / small["seconds"]
    print_verdict(large["peak GB"] <= MOST_GB, f"a peak of {large['peak GB']:.1f} GB (target {MOST_GB})")
    print_verdict(
        growth <= MOST_GROWTH, f"ten times the data takes {growth:.1f} times as long (target {MOST_GROWTH})"
    )


if __name__ == "__main__":
    main()
