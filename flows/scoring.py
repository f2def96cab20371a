"""A registered model's risks for new records."""

from pathlib import Path

from prefect import flow

from survflow.tasks.monitoring import resolve, write_risks


@flow(name="score", persist_result=False)
def score(model: str, data: Path, out: Path) -> None:
    """Replace `out` with the risks at each subject's last visit."""
    write_risks(resolve(model), data, out)
