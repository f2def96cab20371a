"""A linear Cox or AFT model's coefficients, in the data's own units."""

from __future__ import annotations

import numpy as np
import torch

from ..arrays import Floats
from ..losses import cox_loss
from ..models.card import Coefficient
from ..models.members import Member
from ..models.network import Network
from .problem import Problem


def read_coefficients(problem: Problem, member: Member, penalty: float) -> tuple[Coefficient, ...]:
    """Empty for any other model, and where values were reshaped so that a unit has no one effect."""
    if not (problem.plain and isinstance(member, Network) and member.spec.head in ("cox", "aft")):
        return ()
    arrays, design = member.arrays(), problem.design
    names, centres, scales = [], [], []
    for index, statistic in design.columns:
        code = design.vocabulary.codes[index]
        scaling = code.scaling if statistic == "last" else None
        names.append(f"{code.name} (measured)" if code.scaling and not scaling else code.name)
        centres.append(scaling.centre if scaling else 0.0)
        scales.append(scaling.scale if scaling else 1.0)
    names, scale = [*names, "prediction time (scaled)"], np.array([*scales, 1.0])
    table = problem.inputs.summaries - arrays["encoder.centre"].astype(float)
    used = np.flatnonzero((np.ptp(table, axis=0) > 0) & (arrays["encoder.gain"][-1] > 0))

    found = []
    for k, cause in enumerate(problem.causes):
        beta = arrays["head.project.weight"][-1, :, k].astype(float)
        errors: list[float | None] = [None] * len(used)
        if member.spec.head == "cox":
            errors = (
                _errors(problem, table[:, used], beta[used], k + 1, member, penalty) / scale[used]
            ).tolist()
        else:
            origin = np.array([*centres, 0.0]) / scale + arrays["encoder.centre"]
            intercept = arrays["head.project.bias"][-1, 0, k] - beta[used] @ origin[used]
            found.append(Coefficient(feature="(intercept)", cause=cause, value=intercept))
            found.append(Coefficient(feature="(log scale)", cause=cause, value=arrays["head.bias"][-1, 0, k]))
        found += [
            Coefficient(feature=names[j], cause=cause, value=beta[j] / scale[j], standard_error=error)
            for j, error in zip(used, errors, strict=True)
        ]
    return tuple(found)


def _errors(
    problem: Problem, table: Floats, beta: Floats, cause: int, network: Network, penalty: float
) -> Floats:
    """From the information matrix; with several points a subject, the sandwich clustered by subject."""
    ahead, columns = problem.follow_up, torch.tensor(table)
    score = (columns @ torch.tensor(beta)).requires_grad_()
    weight = torch.ones_like(score, requires_grad=True)
    time, event, entry = map(torch.tensor, (ahead.time, (ahead.event == cause) * 1, ahead.entry))
    loss = cox_loss(score, time, event, entry=entry, mask=weight, ties=network.spec.ties)
    (gradient,) = torch.autograd.grad(loss, score, create_graph=True)
    curvature, influence = np.empty((2, *table.shape[::-1]))
    for j, column in enumerate(columns.T):
        curvature[j], influence[j] = torch.autograd.grad(gradient, (score, weight), column, retain_graph=True)
    covariance = np.linalg.pinv(curvature @ table + penalty * np.eye(len(beta)), rcond=0, hermitian=True)
    if not problem.anchored:
        firsts = np.flatnonzero(np.diff(problem.inputs.subject, prepend=-1))
        moves = covariance @ np.add.reduceat(influence, firsts, axis=1)
        covariance = moves @ moves.T + penalty * covariance @ covariance
    return np.asarray(np.sqrt(np.abs(np.diag(covariance))))
