"""Compare survflow's default model with six tuned peers. Run it from the repository's root."""

import argparse
import os
from pathlib import Path

from . import cpu, real, simulated


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for module in (real, simulated, cpu):
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=module.__doc__)
        command.set_defaults(compare=module.compare)
        command.add_argument("names", nargs="*", metavar="COHORT", help="by default, all")
        command.add_argument(
            "--peers-python",
            type=os.path.abspath,
            required=module is cpu,
            help="rerun the peers with this Python, which has benchmarks/requirements.txt",
        )
        if module is not cpu:
            command.add_argument(
                "--budget", type=float, default=30 if module is real else 120, help="seconds a fit"
            )
        if module is real:
            command.add_argument(
                "--jobs", type=int, default=1, help="cohorts at once; if several, one thread each"
            )
        if module is simulated:
            command.add_argument("--peers-only", action="store_true", help="leave survflow out")
            command.add_argument("--one-thread", action="store_true", help="hold survflow to one thread")
        else:
            data = os.environ.get("SURVFLOW_TEST_DATA")
            command.add_argument(
                "--data", type=Path, default=data, required=not data, help="the cohorts' folder"
            )

    arguments = vars(parser.parse_args())
    del arguments["command"]
    arguments.pop("compare")(**arguments)


if __name__ == "__main__":
    main()
