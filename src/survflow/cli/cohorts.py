"""`survflow generate` and `survflow validate`."""

from argparse import Namespace
from pathlib import Path

from ..config import load_config
from ..errors import SurvflowError
from .options import overrides
from .output import counted, print_json


def generate(arguments: Namespace) -> None:
    from ..synthetic.simulate import simulate

    knobs = [
        f"{knob}={value}" for knob in ("subjects", "seed") if (value := getattr(arguments, knob)) is not None
    ]
    changes = [f"simulation.{change.removeprefix('simulation.')}" for change in (*knobs, *arguments.set)]
    simulation = simulate(load_config(None, changes).simulation)
    folder = Path(arguments.out).expanduser()
    simulation.save(folder)
    print(
        f"Wrote {len(simulation.outcomes):,} subjects and {len(simulation.records):,} records to {folder}: "
        "records.parquet, outcomes.parquet and truth.parquet"
    )


def validate(arguments: Namespace) -> None:
    config = load_config(arguments.config, overrides(arguments))
    if config.data is None:
        raise SurvflowError("Give the data to validate, with --data or in a config.")

    from ..cohort.read import read_cohort
    from ..validation.validate import validate_cohort

    cohort = read_cohort(config.data, config.outcomes, settings=config.cohort)
    validation = validate_cohort(cohort)
    counts = cohort.counts()
    if arguments.json:
        print_json(
            {"passed": validation.passed, "cohort": counts, "flow": cohort.flow, "checks": validation.checks}
        )
    validation.require()
    if not arguments.json:
        for step in cohort.flow:
            print(step)
        print(f"Passed {len(validation.checks)} checks: {counted(counts)}.")
