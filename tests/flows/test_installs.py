"""survflow as others get it: a wheel, or a git address, used far from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
TOP_LEVEL = ("configs", "expectations", "flows", "tasks")
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the tracked files, without the links, as on a system that has none."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    copy = tmp_path_factory.mktemp("source")
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm copy"):
        subprocess.run(["git", *words.split()], cwd=copy, check=True)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    subprocess.run(
        [sys.executable, *PIP, "wheel", "--no-deps", "--no-build-isolation", "."], cwd=source, check=True
    )
    return next(source.glob("*.whl"))


def install(machine, requirement):
    """Into a new environment that borrows this one's libraries, but not its survflow."""
    environment = machine.folder / "venv"
    venv.create(environment)
    site = next(environment.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin" / "python"
    options = ("--no-deps", "--no-build-isolation", "--ignore-installed")
    machine.environment.pop("PYTHONPATH", None)
    machine.launch(python, *PIP, "install", *options, requirement).finish()
    assert (
        machine.launch(python, "-c", "import survflow; print(survflow.__file__)")
        .finish()
        .startswith(str(site))
    )
    machine.program = [environment / "bin" / "survflow"]


def test_the_wheel_holds_exactly_the_packages_tracked_files(source, wheel):
    tracked = {
        file.relative_to(source / "src")
        for file in (source / "src" / "survflow").rglob("*")
        if file.is_file()
    }
    for folder in TOP_LEVEL:
        tracked |= {
            "survflow" / file.relative_to(source) for file in (source / folder).rglob("*") if file.is_file()
        }
    assert {Path(name) for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == tracked


@pytest.mark.slow
def test_the_tutorial_runs_from_a_wheel(machine, wheel):
    install(machine, wheel)
    small = (
        "simulation.subjects=400",
        "model.trials=1",
        "model.hyperparameters.epochs=2",
        "evaluation.folds=0",
    )
    result = machine.json("run", "configs/tutorial.yaml", *(f"--set={setting}" for setting in small))
    assert result["model"]["version"] == 1
    assert Path(result["report"]).exists()


@pytest.mark.slow
def test_real_cohorts_run_from_a_git_install_and_predict_gives_their_risks(machine, source, real_data, quick):
    install(machine, f"git+{source.as_uri()}")
    cohorts = {
        "pbc2": ("data.csv", "outcomes.csv"),
        "nafld": ("data.csv.gz", "outcomes.csv"),
        "metabric": ("data.csv",),
    }
    for name, files in cohorts.items():
        paths = [
            f"--{role}={real_data / name / file}"
            for role, file in zip(("data", "outcomes"), files, strict=False)
        ]
        result = machine.json("run", *paths, *quick, "--set=evaluation.folds=auto")
        assert (result["model"]["name"], result["promoted"]) == (name, True)
        own = pd.read_csv(Path(result["report"]).with_name("test_risks.csv"))
        own = own[own.landmark == own.landmark.max()]
        machine.start(
            "predict", f"{name}@champion", paths[0], f"--at={own.landmark.max()}", "--out=r.csv"
        ).finish()
        both = own.merge(pd.read_csv(machine.folder / "r.csv"), on=["subject_id", "horizon", "cause"])
        assert len(both) == len(own)
        np.testing.assert_allclose(both.risk_x, both.risk_y, atol=1e-6)
