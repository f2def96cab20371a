"""A model on disk: `model.json` and `weights.safetensors`, with no code and no pickle."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import safetensors.numpy
from pydantic import ValidationError

from ..errors import SurvflowError
from ..features.design import Design
from ..settings import Settings
from ..whole import whole_file
from .blend import Blend
from .card import Card
from .members import load_member
from .specs import MemberSpec

FORMAT = 1
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"


class Manifest(Settings):
    format: int
    card: Card
    design: Design
    members: tuple[MemberSpec, ...]
    weights: tuple[float, ...]
    anchored: bool
    checksum: str  # of the weights file, which catches a damaged or mismatched one


def write_bundle(folder: Path, card: Card, blend: Blend) -> None:
    arrays = {
        f"{index}/{name}": array.copy(order="C")
        for index, member in enumerate(blend.members)
        for name, array in member.arrays().items()
    }
    weights = safetensors.numpy.save(arrays)
    manifest = Manifest(
        format=FORMAT,
        card=card,
        design=blend.design,
        members=tuple(member.spec for member in blend.members),
        weights=blend.weights,
        anchored=blend.anchored,
        checksum=hashlib.sha256(weights).hexdigest(),
    )
    folder.mkdir(parents=True, exist_ok=True)
    # Both are written before either replaces an older one, so a full disk leaves that model whole.
    with whole_file(folder / MANIFEST) as manifest_draft, whole_file(folder / WEIGHTS) as weights_draft:
        weights_draft.write_bytes(weights)
        manifest_draft.write_bytes(manifest.model_dump_json().encode())


def read_bundle(folder: Path) -> tuple[Card, Blend]:
    try:
        stored, weights = json.loads((folder / MANIFEST).read_bytes()), (folder / WEIGHTS).read_bytes()
        if (version := stored["format"]) > FORMAT:
            raise SurvflowError(f"{folder} has format {version}; upgrade survflow, which reads {FORMAT}.")
        manifest = Manifest.model_validate(stored)
    except OSError:
        raise SurvflowError(f"{folder} is no model bundle: it needs {MANIFEST} and {WEIGHTS}.") from None
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
        raise SurvflowError(f"{folder / MANIFEST} is damaged; save or fetch the model again.") from None
    if hashlib.sha256(weights).hexdigest() != manifest.checksum:
        raise SurvflowError(f"{folder / WEIGHTS} is damaged or belongs to another model.")
    arrays = defaultdict[int, dict[str, Any]](dict)
    for key, array in safetensors.numpy.load(weights).items():
        owner, name = key.split("/", 1)
        arrays[int(owner)][name] = array
    members = tuple(load_member(spec, arrays[index]) for index, spec in enumerate(manifest.members))
    return manifest.card, Blend(manifest.design, members, manifest.weights, manifest.anchored)
