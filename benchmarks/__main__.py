"""Every speed benchmark, each in a process of its own: `python -m benchmarks --peers-python PYTHON`."""

import argparse
import subprocess
import sys


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--peers-python", required=True, help="one that has benchmarks/requirements.txt")
    peers = ["--peers-python", parser.parse_args().peers_python]
    suites = {"commands": [], "features": [], "training": peers, "metrics": peers, "reading": [], "scale": []}
    failed = []
    for name, options in suites.items():
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode:
            failed.append(name)
    sys.exit(f"Could not finish: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
