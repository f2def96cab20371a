"""Runs commands in an empty folder, as a user would, and measures them."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SURVFLOW = str(Path(sys.executable).with_name("survflow"))


class Bench:
    """An empty folder to run commands in, and what was measured there."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.rows, self.verdicts = folder, [], []
        own = ("SURVFLOW_", "PREFECT_", "MLFLOW_")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        self.environment["PREFECT_HOME"] = str(folder / "prefect")
        # The first start of Prefect's temporary server can outlast its own limit.
        self.environment["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "120"

    def run(self, *command: str) -> tuple[float, float]:
        """Wall seconds, and the main process's peak memory in MB."""
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            process = self.start(*command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                output.seek(0)
                sys.exit(f"{' '.join(command)} failed:\n{output.read().decode()}")
        return seconds, usage.ru_maxrss / 1024

    def start(self, *command: str, **streams) -> subprocess.Popen:
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams)

    def time(self, work: str, *commands: tuple[str, ...]) -> float:
        """The median over the commands."""
        seconds, memory = map(statistics.median, zip(*(self.run(*words) for words in commands), strict=True))
        # A child's peak starts at this process's size, so a smaller one cannot be seen.
        is_seen = memory > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        self.rows.append({"work": work, "seconds": seconds, "peak MB": round(memory) if is_seen else ""})
        return seconds
