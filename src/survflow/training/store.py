"""Where a study and its finished trials live: in memory, or in a folder that outlasts the process."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import optuna
import safetensors.numpy
from optuna.storages.journal import JournalFileBackend, JournalStorage
from pydantic import TypeAdapter

from ..errors import SurvflowError
from ..models.members import load_member
from ..models.specs import MemberSpec
from ..whole import write_whole
from .candidate import Candidate


@dataclass(frozen=True)
class Study:
    """Trials' weights go in `folder`, and Optuna's records in a journal there unless `storage` is a URL."""

    name: str
    folder: Path
    storage: str | None = None

    @property
    def journal(self) -> Path:
        return Path(self.folder) / "journal.log"

    def share(self, affordable: float) -> float:
        """Of the subjects to train on. The first run's stays, since all trials must see the same ones."""
        path = Path(self.folder) / "share.txt"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, repr(affordable))
        return float(path.read_text())


class Store:
    def __init__(self, study: Study | None, signature: str) -> None:
        """`signature` stands for the data and question: trials made for others would give wrong risks."""
        self.folder, self.kept = study and Path(study.folder), dict[int, Candidate]()
        storage: str | JournalStorage | None = None
        if study:
            Path(study.folder).mkdir(parents=True, exist_ok=True)
            storage = study.storage or JournalStorage(JournalFileBackend(str(study.journal)))
        name = study.name if study else None
        self.study = optuna.create_study(study_name=name, storage=storage, load_if_exists=True)
        if self.study.user_attrs.get("signature", signature) != signature:
            raise SurvflowError(
                f"Study {name!r} was run on other data or with other settings. Give this one a new name."
            )
        self.study.set_user_attr("signature", signature)

    def put(self, number: int, candidate: Candidate) -> None:
        self.kept[number] = candidate
        if self.folder:
            arrays = candidate.member.arrays() | {"held_out_risks": candidate.risks}
            arrays = {name: array.copy(order="C") for name, array in arrays.items()}
            content = safetensors.numpy.save(arrays, {"spec": candidate.member.spec.model_dump_json()})
            write_whole(self.folder / f"trial-{number}.safetensors", content)

    def get(self, number: int) -> Candidate:
        if number not in self.kept and self.folder:
            path = self.folder / f"trial-{number}.safetensors"
            if not path.exists():
                raise SurvflowError(
                    f"{path} is missing, so its study cannot go on. Give the study a new name."
                )
            with safetensors.safe_open(path, "numpy") as file:
                spec: MemberSpec = TypeAdapter(MemberSpec).validate_json(file.metadata()["spec"])
            arrays = safetensors.numpy.load_file(path)
            risks = arrays.pop("held_out_risks")
            self.kept[number] = Candidate(load_member(spec, arrays), risks)
        return self.kept[number]
