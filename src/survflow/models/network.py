"""An encoder and a head, as a member of a model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Floats, Ints
from ..features.design import Inputs
from ..features.visits import gather_visits
from .encoders import ENCODERS, Batch, Sequence
from .heads import HEADS
from .specs import NetworkSpec

SHARED = ("encoder.centre", "head.shapes")  # by the copies; each has a reader, and a row of all else
MOST_POINTS = 4096
MOST_CELLS = 1 << 15  # subjects × steps in one padded rectangle


class Network(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        self.encoder = ENCODERS[spec.encoder](spec)
        self.head = HEADS[spec.head](spec, self.encoder.width)
        self.sequential = isinstance(self.encoder, Sequence)

    @classmethod
    def load(cls, spec: NetworkSpec, arrays: Mapping[str, Any]) -> Network:
        with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's random numbers
            network = cls(spec)
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return network.eval()

    def arrays(self) -> dict[str, Any]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def keeping(self, copies: Ints) -> Network:
        readers = {f"encoder.readers.{old}": f"encoder.readers.{new}" for new, old in enumerate(copies)}
        arrays = {}
        for name, array in self.arrays().items():
            if not name.startswith("encoder.readers."):
                arrays[name] = array if name in SHARED else array[copies]
            elif (reader := ".".join(name.split(".")[:3])) in readers:
                arrays[name.replace(reader, readers[reader])] = array
        return Network.load(self.spec.model_copy(update={"copies": len(copies)}), arrays)

    def batch(self, inputs: Inputs) -> Batch:
        like = self.encoder.centre
        visits = gather_visits(inputs, like.device) if self.sequential else None
        return Batch(torch.from_numpy(inputs.summaries).to(like), visits)

    def forward(self, batch: Batch) -> Tensor:
        output: Tensor = self.head(self.encoder(batch))
        return output

    @torch.no_grad()
    def outputs(self, inputs: Inputs) -> Tensor:
        """The head's output for every copy and point."""
        if self.training:
            self.eval()
        if not self.sequential:
            starts = range(0, len(inputs), MOST_POINTS)
            return torch.cat([self(self.batch(inputs.take(slice(at, at + MOST_POINTS)))) for at in starts], 1)
        lengths = np.diff(inputs.histories.first_visit)[inputs.subject]
        order = np.lexsort((inputs.subject, -lengths))
        parts = [self(self.batch(inputs.take(order[rows]))) for rows in _rectangles(lengths[order])]
        return torch.cat(parts, 1)[:, np.argsort(order)]

    @torch.no_grad()
    def threaded_hazard(self, inputs: Inputs) -> Floats:
        return self.head.hazard(self.outputs(inputs)).cpu().numpy()

    def hazard(self, inputs: Inputs) -> Floats:
        with torch_threads(1):  # the blend shares out the cores
            return self.threaded_hazard(inputs)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """For the calling thread."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _rectangles(falling_lengths: Ints) -> Iterator[slice]:
    start = 0
    while start < len(falling_lengths):
        size = int(np.clip(MOST_CELLS // falling_lengths[start], 1, MOST_POINTS))
        yield slice(start, start + size)
        start += size
