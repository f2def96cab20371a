"""A weighted mean of members' risks: the numerical core of a model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..features.design import Design, Inputs
from ..features.histories import pack
from .hazards import incidence
from .members import Member
from .parallel import in_chunks


@dataclass(frozen=True)
class Blend:
    """An `anchored` blend learnt from the records up to time 0 alone, and later risks are conditional on
    surviving until then. Otherwise time runs from each prediction point."""

    design: Design
    members: tuple[Member, ...]
    weights: tuple[float, ...]
    anchored: bool

    def incidence(self, records: pd.DataFrame, points: pd.DataFrame, horizons: Floats) -> Floats:
        """(points, causes, horizons), each from its own past."""
        subject, subjects = pd.factorize(points["subject_id"])
        histories = pack(records, subjects, self.design.vocabulary)
        time = points["time"].to_numpy(float)
        seen_until = np.zeros_like(time) if self.anchored else time
        order = np.lexsort((time, subject))

        def answer(rows: Ints) -> Floats:
            inputs = self.design.inputs(histories, subject[rows], seen_until[rows])
            return self.risks(inputs, time[rows] - seen_until[rows], horizons)

        return in_chunks(answer, order)[np.argsort(order)]

    def risks(self, inputs: Inputs, start: Floats, horizons: Floats) -> Floats:
        each = [incidence(m.hazard(inputs), np.array(m.spec.edges), start, horizons) for m in self.members]
        return np.clip(sum(w * risks for w, risks in zip(self.weights, each, strict=True)), 0.0, 1.0)
