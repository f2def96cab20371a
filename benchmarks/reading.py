"""How long MEDS records take to read, validate and encode, against pyarrow's read and sort.

    python -m benchmarks.reading [--millions 5 50]

Each measurement runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from .tables import print_table, print_verdict

SHARD_SUBJECTS, VISITS, VISIT_RECORDS, CODES = 10_000, 25, 10, 5_000
DAY = 86_400_000_000
STAGES = ("read", "validate", "encode")


def write_meds(folder: Path, records: int) -> None:
    """Shards with interleaved ids. A subject has a sex, a birth and visits with unordered codes; some die."""
    rng, length = np.random.default_rng(0), VISITS * VISIT_RECORDS
    names = pa.array(["SEX//F", "SEX//M", "MEDS_BIRTH", "MEDS_DEATH", *(f"LAB//{i}" for i in range(CODES))])
    shards = max(1, records // (SHARD_SUBJECTS * length))
    (folder / "data").mkdir()
    for shard in range(shards):
        days = rng.uniform(14_000, 16_000, (SHARD_SUBJECTS, 1)) + rng.exponential(
            60, (SHARD_SUBJECTS, VISITS)
        ).cumsum(1)
        times = np.repeat(days * DAY, VISIT_RECORDS, axis=1)
        codes = 3 + (CODES ** rng.random(times.shape)).astype(np.int32)
        codes[:, 0], times[:, 0] = rng.integers(0, 2, SHARD_SUBJECTS), np.nan
        codes[:, 1], times[:, 1] = 2, rng.uniform(-10_000, 5_000, SHARD_SUBJECTS) * DAY
        codes[rng.random(SHARD_SUBJECTS) < 0.2, -1] = 3
        columns = {
            "subject_id": np.repeat(np.arange(SHARD_SUBJECTS) * shards + shard, length),
            "time": times.ravel().astype("datetime64[us]"),
            "code": names.take(codes.ravel()),
            "numeric_value": pa.array(
                rng.normal(size=codes.size).astype(np.float32), mask=((codes < 4) | (codes % 2 == 0)).ravel()
            ),
        }
        pyarrow.parquet.write_table(pa.table(columns), folder / "data" / f"{shard}.parquet")


def with_pyarrow(folder: Path) -> dict[str, float]:
    start = time.process_time()
    table = pyarrow.dataset.dataset(folder / "data").to_table()
    table.sort_by([("subject_id", "ascending"), ("time", "ascending")])
    return {"pyarrow": time.process_time() - start}


def with_survflow(folder: Path) -> dict[str, float]:
    import survflow.cohort.formats.meds  # noqa: F401  (imports are not timed)
    from survflow.cohort.read import read_cohort
    from survflow.features.histories import pack
    from survflow.features.vocabulary import Vocabulary
    from survflow.validation.validate import validate_cohort

    marks = [time.process_time()]
    cohort = read_cohort(folder, export_date="latest")
    marks.append(time.process_time())
    validate_cohort(cohort).require()
    marks.append(time.process_time())
    pack(cohort.records, pd.Index(cohort.outcomes.subject_id), Vocabulary.fit(cohort.records))
    marks.append(time.process_time())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return {**dict(zip(STAGES, np.diff(marks).tolist(), strict=True)), "peak GB": peak}


def measure(millions: int) -> dict[str, float]:
    row: dict[str, float] = {"million records": millions}
    with tempfile.TemporaryDirectory() as folder:
        write_meds(Path(folder), millions * 1_000_000)
        for method in (with_pyarrow, with_survflow):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                row |= pool.submit(method, Path(folder)).result()
    total = sum(row[stage] for stage in STAGES)
    return row | {"total": total, "ratio": total / row["pyarrow"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[5, 50])
    table = pd.DataFrame(map(measure, sorted(parser.parse_args().millions)))
    print("CPU seconds, without imports\n")
    print_table(table.astype({"million records": str}), ".2f")
    small, large = table.iloc[0], table.iloc[-1]
    growth = (large.total / large["million records"]) / (small.total / small["million records"])
    print_verdict(large.ratio <= 3, f"at most 3 times pyarrow's read and sort ({large.ratio:.2f})")
    print_verdict(large["peak GB"] <= 8, f"within 8 GB ({large['peak GB']:.1f})")
    print_verdict(
        growth <= 1.25, f"linear: a record costs {growth:.2f} times what it does in the smallest run"
    )


if __name__ == "__main__":
    main()
