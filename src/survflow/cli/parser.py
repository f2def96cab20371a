"""The commands and their options. It imports nothing heavy, so `--help` is quick."""

from argparse import Action, ArgumentParser
from typing import Any

_MODEL = "a bundle's folder, NAME@alias or NAME/version"

# Arguments by name; each command lists those that it takes.
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "config": {
        "nargs": "?",
        "metavar": "CONFIG",
        "help": "a YAML file, or a shipped config such as `tutorial`",
    },
    "model": {"metavar": "MODEL", "help": _MODEL},
    "registered": {"metavar": "MODEL", "help": "NAME@alias, NAME/version, or NAME alone for its champion"},
    "source": {"metavar": "MODEL|RISKS", "help": f"{_MODEL}; or a file of risks from any tool"},
    "models": {"nargs": "+", "metavar": "MODEL", "help": "NAME@alias, NAME/version or a run's id"},
    "candidate": {"metavar": "MODEL", "help": "NAME/version, NAME@alias, or NAME alone for its challenger"},
    "name": {"metavar": "NAME", "help": "the registered model's name"},
    "--data": {"metavar": "PATH", "help": "a table of records, or a MEDS, OMOP or Synthea folder"},
    "--outcomes": {"metavar": "PATH", "help": "a table of subject_id, time, event"},
    "--landmarks": {"metavar": "0,2", "help": "times from the origin at which to score"},
    "--horizons": {"metavar": "1,3", "help": "how far ahead to predict; with dates, days or 90d, 6mo, 5y"},
    "--name": {"help": "the registered model's name (default: after the data)"},
    "--budget": {"type": float, "metavar": "SECONDS", "help": "wall time for the search"},
    "--set": {
        "action": "append",
        "default": [],
        "metavar": "KEY=VALUE",
        "help": "change a setting; repeatable",
    },
    "--json": {"action": "store_true", "help": "print one JSON object"},
    "--at": {"metavar": "TIME|FILE", "help": "a landmark, a date, or a table of subject_id, prediction_time"},
    "--out": {"metavar": "PATH", "help": "where to write"},
    "--subjects": {"type": int, "metavar": "N", "help": "how many to simulate"},
    "--seed": {"type": int, "metavar": "S", "help": "the same seed gives the same cohort"},
    "--external": {
        "action": "store_true",
        "help": "none of these subjects was in training, so score them all",
    },
    "--subject": {"metavar": "ID", "help": "the subject to explain"},
    "--horizon": {"metavar": "H", "help": "how far ahead"},
    "--cause": {"type": int, "metavar": "K", "help": "which cause, where there are several"},
    "--override": {"metavar": "REASON", "help": "promote even if the gate refuses; the reason is stored"},
    "--reason": {"default": "No reason was given.", "help": "stored on the version that is rolled back"},
    "--matured": {"action": "store_true", "help": "the data holds its own outcomes, so check calibration"},
    "--retrain": {"metavar": "CONFIG", "help": "run this config on any alarm"},
    "--cron": {"help": "when to run, as in '0 2 * * *'"},
    "--timezone": {"default": "UTC", "help": "of the cron line (default: UTC)"},
    "--flow": {"choices": ["train", "score", "monitor"], "default": "train", "help": "default: train"},
    "--host": {"default": "127.0.0.1", "help": "default: this machine only"},
    "--port": {"type": int, "default": 8000, "help": "default: 8000; 0 is any free one"},
    "--no-browser": {"action": "store_true", "help": "only print the addresses"},
}
_RUN = "config --data --outcomes --landmarks --horizons --name --budget --set"

# Command: its module, what it does, and its arguments; `!` marks a required option.
_COMMANDS = {
    "run": ("training", "validate, tune, score and register a model", f"{_RUN} --json"),
    "predict": (
        "models",
        "write a model's risks for new records",
        "model --data! --at --horizons --set --out!",
    ),
    "generate": ("cohorts", "write a simulated cohort and its true risks", "--subjects --seed --set --out!"),
    "validate": ("cohorts", "check data without training", "config --data --outcomes --set --json"),
    "evaluate": (
        "models",
        "score a model on new data, or any tool's risks",
        "source --data --outcomes --landmarks --horizons --external --set --out --json",
    ),
    "explain": (
        "models",
        "show one subject's risk over time, and what moved it",
        "model --data! --subject! --at --horizon --cause --json",
    ),
    "compare": (
        "models",
        "set runs side by side, or test two models on the same data",
        "models --data --outcomes --external --json",
    ),
    "promote": (
        "champions",
        "judge a version, and make it the champion if it passes",
        "candidate --data --outcomes --override --json",
    ),
    "rollback": ("champions", "restore the champion before this one", "name --reason"),
    "monitor": (
        "champions",
        "check new records for drift, and matured outcomes for calibration",
        "registered --data! --outcomes --matured --external --retrain --json",
    ),
    "schedule": (
        "servers",
        "run a flow on a schedule, until stopped",
        f"{_RUN} --cron! --timezone --flow --out --matured",
    ),
    "serve": ("servers", "answer HTTP requests with a registered model", "registered --host --port"),
    "ui": ("servers", "open MLflow and Prefect", "--no-browser"),
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="survflow",
        description="From patient records to a validated, tuned, scored and registered time-to-event model.",
        epilog="State lives in SURVFLOW_HOME, by default ./.survflow. Start with `survflow run`.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the release and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, purpose, arguments) in _COMMANDS.items():
        description = f"{purpose[0].upper()}{purpose[1:]}."
        command = commands.add_parser(name, help=purpose, description=description, allow_abbrev=False)
        command.set_defaults(module=module)
        for word in arguments.split():
            argument = word.removesuffix("!")
            required: dict[str, Any] = {"required": True} if word != argument else {}
            command.add_argument(argument, **_ARGUMENTS[argument], **required)
    return parser


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"survflow {version('survflow')}")
        parser.exit()
