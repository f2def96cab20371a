"""From a config to a checked cohort on disk."""

import shutil
from pathlib import Path

from survflow.config import Config
from survflow.services.home import home_folder
from survflow.services.identity import code_version, digest
from survflow.settings import checked
from survflow.synthetic.settings import SimulationSettings
from survflow.tasks.step import logger, step
from survflow.whole import whole_folder, write_whole

KEPT_COHORTS = 3


@step
def read(config: Config, data: Path) -> Path:
    """Always reads the files, so that changed data can never meet a stale cache."""
    from survflow.cohort.read import read_cohort

    logger.info("Reading %s", data)
    cohort = read_cohort(data, config.outcomes, settings=config.cohort)
    for rule in cohort.flow:
        logger.info("  %s", rule)
    folder = _cohort_folder(config, cohort.fingerprint(), cohort.reading, cohort.flow, cohort.descriptions)
    if not folder.exists():
        with whole_folder(folder) as partial:
            cohort.save(partial)
    return folder


@step
def generate(config: Config) -> Path:
    from survflow.synthetic.simulate import simulate

    settings = simulation_settings(config)
    folder = _cohort_folder(config, settings)
    if not folder.exists():
        logger.info("Simulating %s subjects", f"{settings.subjects:,}")
        simulation = simulate(settings)
        with whole_folder(folder) as partial:
            simulation.cohort.save(partial)
            simulation.truth.to_parquet(partial / "truth.parquet")
            simulation.severity.to_frame().to_parquet(partial / "severity.parquet")
    return folder


@step
def check_correlations(config: Config, folder: Path) -> None:
    if (folder / "checks.json").exists():
        return
    import pandas as pd

    from survflow.cohort.cohort import Cohort
    from survflow.synthetic.checks import check_simulation
    from survflow.synthetic.simulate import Simulation

    cohort = Cohort.load(folder)
    truth, severity = (pd.read_parquet(folder / f"{name}.parquet") for name in ("truth", "severity"))
    simulation = Simulation(
        simulation_settings(config), cohort.records, cohort.outcomes, truth, severity.severity
    )
    checks = check_simulation(simulation)
    checks.require()
    for check in checks.checks:
        logger.info("  %s", check.message)
    write_whole(folder / "checks.json", checks.model_dump_json())


@step
def validate(folder: Path) -> None:
    if (folder / "validation.json").exists():
        return
    from survflow.cohort.cohort import Cohort
    from survflow.validation.validate import validate_cohort

    validation = validate_cohort(Cohort.load(folder))
    validation.require()
    logger.info("Validated: %d checks", len(validation.checks))
    write_whole(folder / "validation.json", validation.model_dump_json())


def simulation_settings(config: Config) -> SimulationSettings:
    """With true risks at the run's landmarks and horizons, where those are on the calendar."""
    from survflow.cohort.reading import Reading

    asked = {"landmarks": config.landmarks, "horizons": config.horizons} if config.has_truth else {}
    questions = {name: [Reading().duration(time) for time in times] for name, times in asked.items() if times}
    return checked(SimulationSettings, config.simulation.model_dump() | questions)


def _cohort_folder(config: Config, *identity: object) -> Path:
    """Only the latest few copies are kept, or a nightly run would fill the disk."""
    cohorts = home_folder("cohorts", config.name)
    folder = cohorts / digest(code_version(), *identity)
    others = sorted(
        (other for other in cohorts.iterdir() if other != folder), key=lambda other: -other.stat().st_mtime
    )
    for old in others[KEPT_COHORTS - 1 :]:
        shutil.rmtree(old, ignore_errors=True)
    return folder
