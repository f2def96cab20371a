"""Has the world moved away from a registered model?"""

from pathlib import Path

from prefect import flow

from survflow.flows.training import train
from survflow.monitoring.findings import Findings
from survflow.tasks.monitoring import check_calibration, check_drift, resolve
from survflow.tasks.step import logger


@flow(name="monitor", persist_result=False)
def monitor(
    model: str,
    data: Path,
    outcomes: Path | None = None,
    matured: bool = False,
    external: bool = False,
    retrain: str | None = None,
    overrides: list[str] | None = None,
) -> Findings:
    """Check drift, and calibration once outcomes have matured. On any alarm, run the config `retrain`."""
    version = resolve(model)
    drift = check_drift(version, data)
    calibration = check_calibration(version, data, outcomes, external) if matured or outcomes else None
    findings = Findings(model=version, drift=drift, calibration=calibration)
    for alarm in findings.alarms:
        logger.warning("%s", alarm)
    if findings.alarms and retrain:
        decision = train(retrain, [*(overrides or []), f"name={version.partition('/')[0]}"]).decision
        return findings.model_copy(update={"retrained": decision.version, "promoted": decision.promoted})
    return findings
