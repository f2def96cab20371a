"""docker/compose.yaml's services, started from its own commands as local processes on a real PostgreSQL."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest
from ruamel.yaml import YAML

import survflow
from survflow.services.service import listen
from survflow.tracking.registry import Registry

ROOT = Path(__file__).parents[2]
COMPOSE = ROOT / "docker" / "compose.yaml"
SECRETS = {"POSTGRES_PASSWORD": "pw4postgres", "PREFECT_PASSWORD": "pw4prefect", "SURVFLOW_DATA": "/srv"}


def require(program, remedy):
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"install {remedy}")
    return program


def free_port():
    with listen() as listener:
        return str(listener.getsockname()[1])


def test_the_compose_file_is_valid_and_safe():
    command = [
        require(shutil.which("docker-compose"), "docker-compose 2 or later"),
        "-f",
        COMPOSE,
        "config",
        "--format=json",
    ]
    for missing in SECRETS:
        given = {name: value for name, value in SECRETS.items() if name != missing}
        assert missing in subprocess.run(command, env=given, capture_output=True, text=True).stderr
    services = json.loads(subprocess.check_output(command, env=SECRETS))["services"]
    assert set(services) == {"postgres", "mlflow", "prefect", "worker"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    assert all(service["healthcheck"]["test"] for service in services.values())


def test_the_image_sets_every_telemetry_switch_and_drops_root():
    dockerfile = (ROOT / "docker" / "Dockerfile").read_text()
    script = "import json, os; before = set(os.environ); import survflow;"
    script += "print(json.dumps({k: v for k, v in os.environ.items() if k not in before}))"
    switches = json.loads(subprocess.check_output([sys.executable, "-c", script], env={}))
    assert switches
    for name, value in switches.items():
        assert f"{name}={value}" in dockerfile
    assert re.findall("^USER (.*)", dockerfile, re.MULTILINE) == ["survflow"]


@pytest.fixture(scope="module")
def postgres():
    """Its port."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    programs, port = Path(require(found, "PostgreSQL")[0]).parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(SECRETS["POSTGRES_PASSWORD"])

        def call(program, *words):
            subprocess.run([programs / program, "-D", "data", *words], user=user, cwd=folder, check=True)

        call(
            "initdb",
            "--username=survflow",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "-E",
            "UTF8",
        )
        call("pg_ctl", "start", "--log=log", "-o", f"-p {port} -h 127.0.0.1 -k '' -c fsync=off")
        try:
            url = f"postgresql://survflow:{SECRETS['POSTGRES_PASSWORD']}@127.0.0.1:{port}/postgres"
            subprocess.run([programs / "psql", url, "-f", ROOT / "docker" / "databases.sql"], check=True)
            yield port
        finally:
            call("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="module")
def stack(postgres, new_machine):
    with new_machine() as host, pytest.MonkeyPatch.context() as patch:
        ports = {"5432": postgres} | {port: free_port() for port in ("5000", "4200", "8080")}

        def localised(path):
            text = re.sub(r"\$\{(\w+)[^}]*\}", lambda name: SECRETS.get(name[1], "''"), path.read_text())
            text = re.sub(r"\b(postgres|mlflow|prefect)(?=:\d{4})|0\.0\.0\.0", "127.0.0.1", text)
            text = re.sub(rf"\b({'|'.join(ports)})\b", lambda port: ports[port[1]], text)
            return re.sub(r"(?<= )/(artifacts|data|out)\b", lambda path: f"{host.folder}{path[0]}", text)

        services = YAML(typ="safe").load(localised(COMPOSE))["services"]
        (host.folder / "prefect.yaml").write_text(localised(ROOT / "prefect.yaml"))
        host.environment |= {
            name: value for name, value in os.environ.items() if re.search("TELEMETRY|ANALYTICS", name)
        }
        host.environment |= {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PREFECT_HOME": str(host.folder / "prefect"),
            "PREFECT_SERVER_UI_ENABLED": "false",
        }

        def start(*names):
            started = {
                name: host.launch(*services[name]["command"], **services[name]["environment"])
                for name in names
            }
            for name, service in started.items():

                def healthy(name=name, service=service):
                    assert service.process.poll() is None, service.log
                    check = services[name]["healthcheck"]["test"][1:]
                    return subprocess.run(check, env=host.environment, capture_output=True).returncode == 0

                host.wait_for(healthy, pause=1)
            running.update(started)

        running = {}
        start("mlflow", "prefect")
        start("worker")
        client = services["worker"]["environment"]
        for name in ("SURVFLOW_MLFLOW_URI", "SURVFLOW_DATABASE_URL"):
            patch.setenv(name, client[name])
        patch.setenv("SURVFLOW_HOME", str(host.folder / "another machine"))
        yield SimpleNamespace(host=host, client=client, running=running, start=start)


@pytest.fixture
def member(stack, new_machine):
    """Gives a machine with a home of its own, set up for the team's services."""
    with ExitStack() as machines:
        yield lambda: machines.enter_context(new_machine(**stack.client))


@pytest.mark.slow
def test_the_work_pool_runs_the_deployments(stack, export):
    data = stack.host.folder / "data"
    data.mkdir()
    export(data)
    pd.read_parquet(data / "records.parquet").to_csv(data / "records.csv", index=False)
    (data / "config.yaml").write_text(
        "data: records.csv\noutcomes: outcomes.parquet\nmodel: {trials: 1}\nevaluation: {folds: 0}"
    )
    (stack.host.folder / "out").mkdir()
    stack.host.launch("prefect", "--no-prompt", "deploy", "--all", **stack.client).finish()

    user = tuple(stack.client["PREFECT_API_AUTH_STRING"].split(":"))
    with httpx.Client(base_url=stack.client["PREFECT_API_URL"], auth=user, timeout=600) as api:

        def run(deployment):
            deployment_id = api.get(f"/deployments/name/{deployment}").json()["id"]
            created = api.post(f"/deployments/{deployment_id}/create_flow_run", json={}).json()
            address = f"/flow_runs/{created['id']}"
            stack.host.wait_for(lambda: api.get(address).json()["end_time"], pause=1)
            assert api.get(address).json()["state_type"] == "COMPLETED", stack.running["worker"].log

        for deployment in ("train/nightly", "score/daily", "monitor/weekly"):
            run(deployment)

    expected = survflow.load_model("team-model@champion").predict(data / "records.csv")
    assert pd.read_csv(stack.host.folder / "out" / "risks.csv").risk.tolist() == pytest.approx(
        expected.risk.tolist()
    )


@pytest.mark.slow
def test_a_dead_tracking_server_leaves_the_champion_and_two_promotions_have_one_winner(
    stack, member, export, quick
):
    machine = member()
    options = ["--name=m", "--landmarks=0,2", "--horizons=3", *quick]
    assert machine.json("run", *export(machine.folder, poor=True), *options)["promoted"]
    words = ["run", *export(machine.folder), *options, "--set=promotion.automatic=false"]
    cut_off = machine.start(*words, "--set=promotion.automatic=true")
    cut_off.until("Scoring")
    os.killpg(stack.running["mlflow"].process.pid, 9)
    cut_off.finish(status=1)
    assert "The MLflow store failed" in cut_off.log
    stack.start("mlflow")
    assert Registry("m").aliases() == {"champion": 1}

    for seed in (1, 2):
        machine.json(*words, f"--set=model.seed={seed}")
    data = export(machine.folder)
    racers = {
        version: member().start("promote", f"m/{version}", *data, "--override=A race.") for version in (2, 3)
    }
    winners = [version for version, racer in racers.items() if racer.process.wait() == 0]
    assert winners == [Registry("m").champion()]


@pytest.mark.slow
def test_a_lock_holds_between_homes_until_its_holder_dies(member):
    script = "from survflow.cli.process import show_progress; show_progress()\n"
    script += "import sys, time; from survflow.services.locks import shared_lock\n"
    script += "with shared_lock('promotion of m'): print('Holding', file=sys.stderr); time.sleep(600)"
    first = member().launch(sys.executable, "-c", script)
    first.until("Holding")
    second = member().launch(sys.executable, "-c", script)
    second.until("Waiting for another promotion of m")
    assert "Holding" not in second.log
    first.process.kill()
    second.until("Holding")


@pytest.mark.slow
def test_a_study_on_two_dask_workers_survives_the_loss_of_one(stack, member, export, quick):
    import optuna

    machine, address = member(), f"tcp://127.0.0.1:{free_port()}"
    dask = [sys.executable, "-m", "dask"]
    machine.launch(
        *dask, "scheduler", f"--host={address}", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    )
    options = [
        "--nthreads=1",
        "--no-nanny",
        "--no-dashboard",
        "--host=127.0.0.1",
        "--dashboard-address=127.0.0.1:0",
    ]
    workers = [machine.launch(*dask, "worker", address, *options) for _ in range(2)]
    for worker in workers:
        worker.until("Registered to")
    study = ["study.name=shared", "study.workers=2", f"study.scheduler={address}", "model.trials=12"]
    run = machine.start(
        "run", *export(machine.folder), "--name=d", *quick, *(f"--set={s}" for s in study), "--json"
    )

    storage = optuna.storages.RDBStorage(stack.client["SURVFLOW_DATABASE_URL"])

    def both_are_busy():
        assert run.process.poll() is None, run.log
        studies = [study for study in storage.get_all_studies() if study.study_name == "shared"]
        running = (optuna.trial.TrialState.RUNNING,)
        return studies and len(storage.get_all_trials(studies[0]._study_id, states=running)) == 2

    machine.wait_for(both_are_busy, pause=0.05)
    workers[0].process.kill()
    assert json.loads(run.finish())["promoted"]
    trials = survflow.load_model("d@champion").card.trials
    assert sum(trial.state != "failed" for trial in trials) >= 12


@pytest.mark.slow
def test_a_local_dask_cluster_needs_no_other_service(machine, export, quick):
    result = machine.json(
        "run", *export(machine.folder), *quick, "--set=model.trials=2", "--set=study.workers=2"
    )
    assert result["promoted"]
    machine.assert_no_process_is_left()
