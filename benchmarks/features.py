"""Every feature through each interface, on a small and a large cohort: `python -m benchmarks.features`."""

import argparse
import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

from .bench import SURVFLOW, Bench
from .tables import print_table

SIZES = (1000, 50_000)
MODEL = "timed@champion"
Measured = Iterator[tuple[str, str, float, float | None]]  # interface, work, seconds, peak MB


def commands(bench: Bench, subjects: int) -> Measured:
    """The model of each size is trained on one cohort, and asked about another."""
    data, outcomes = "--data=new/records.parquet", "--outcomes=new/outcomes.parquet"
    run = "run --data=old/records.parquet --outcomes=old/outcomes.parquet --landmarks=0,2 --horizons=1,3"
    bench.run(SURVFLOW, "generate", f"--subjects={subjects}", "--seed=11", "--out=old")
    bench.run(SURVFLOW, *f"{run} --name=timed --set=model.trials=1".split())
    lines = {
        "`generate`": f"generate --subjects={subjects} --seed=12 --out=new",
        "`validate`": f"validate {data} {outcomes}",
        "`run`": f"{run} --name=timed",
        "`promote`": "promote timed/2 --override=timing",
        "`predict`": f"predict {MODEL} {data} --at=2 --out=risks.csv",
        "`evaluate` a table": f"evaluate risks.csv {outcomes}",
        "`evaluate` a model": f"evaluate {MODEL} {data} {outcomes} --external",
        "`compare`": f"compare timed/1 timed/2 {data} {outcomes}",
        "`explain`": f"explain {MODEL} {data} --subject=7",
        "`monitor`": f"monitor {MODEL} {data} {outcomes} --external",
    }
    for work, line in lines.items():
        yield "command line", work, *bench.run(SURVFLOW, *line.split())


def python(bench: Bench, subjects: int) -> Measured:
    """In this process, with the model loaded and the records in memory."""
    import survflow  # first, since it switches off the libraries' telemetry

    # isort: split
    import mlflow

    records, outcomes = (
        pd.read_parquet(bench.folder / f"new/{name}.parquet") for name in ("records", "outcomes")
    )
    os.environ["SURVFLOW_HOME"] = str(home := bench.folder / ".survflow")
    mlflow.set_tracking_uri(f"sqlite:///{home}/mlflow.db")
    model, packaged = survflow.load_model(MODEL), mlflow.pyfunc.load_model(f"models:/{MODEL}")
    one, risks = records[records.subject_id == 7], model.predict(records, at=2)
    calls = {
        ("Python", "`read_cohort`"): partial(survflow.read_cohort, records, outcomes),
        ("Python", "`load_model`"): partial(survflow.load_model, MODEL),
        ("Python", "`predict`"): partial(model.predict, records, at=2),
        ("Python", "`predict`, one subject"): partial(model.predict, one, at=2),
        ("Python", "`curves`"): partial(model.curves, records, at=2),
        ("Python", "`evaluate`"): partial(survflow.evaluate, risks, outcomes),
        ("MLflow model", "`predict`"): partial(packaged.predict, records, {"landmark": 2.0}),
        ("MLflow model", "`predict`, one subject"): partial(packaged.predict, one, {"landmark": 2.0}),
    }
    for (interface, work), call in calls.items():
        yield interface, work, fastest(call), None


def http(bench: Bench, subjects: int) -> Measured:
    records = pd.read_parquet(bench.folder / "new/records.parquet")
    with bench.start(SURVFLOW, "serve", "timed", "--port=0", stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            for work, count in {"one subject": 1, "1,000 subjects": 1000}.items():
                table = json.loads(records[records.subject_id < count].to_json(orient="split", index=False))
                body = json.dumps({"dataframe_split": table, "params": {"landmark": 2}}).encode()
                request = urllib.request.Request(address, body, {"content-type": "application/json"})
                seconds = fastest(lambda request=request: urllib.request.urlopen(request).read())
                yield "HTTP", work, seconds, psutil.Process(server.pid).memory_info().rss / 2**20
        finally:
            server.terminate()


def fastest(call: Callable[[], object]) -> float:
    """Of three, so that what only a first call pays is left out."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    parser.add_argument("--subjects", type=int, nargs="+", default=SIZES)
    sizes, rows = parser.parse_args().subjects, {}
    with tempfile.TemporaryDirectory() as folder:
        benches = {subjects: Bench(Path(tempfile.mkdtemp(dir=folder))) for subjects in sizes}
        # The commands come first: a child's peak memory starts at this process's size.
        for part in (commands, python, http):
            for subjects, bench in benches.items():
                for interface, work, seconds, megabytes in part(bench, subjects):
                    cell = f"{seconds:.3g} s" + (f", {megabytes / 1024:.1f} GB" if megabytes else "")
                    row = rows.setdefault((interface, work), {"interface": interface, "work": work})
                    row[f"{subjects:,} subjects"] = cell
    print_table(pd.DataFrame(rows.values()), "")


if __name__ == "__main__":
    main()
