"""Boosted trees on the interval likelihood, starting from a share of the additive member's log hazard."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import numpy as np

from ..arrays import Floats, Ints
from ..models.additive import Additive
from ..models.forest import Forest
from .additive import AdditiveFit
from .candidate import Candidate, Monitor
from .exposure import Exposure
from .problem import Problem

ROUNDS = 10  # between two looks at the held-out score
MOST_CELLS = 60_000_000


@dataclass(frozen=True)
class TreeOptions:
    head_start: float = 0.0  # the share of the additive log hazard to start from
    stretches: int = 2  # of the horizon, between which effects may differ
    leaves: int = 8
    learning_rate: float = 0.08
    least_events: float = 3.0  # expected in a leaf
    shrinkage: float = 20.0
    column_share: float = 0.3
    row_share: float = 0.6
    random_splits: bool = False
    tail: float = 0.3


def fit_trees(
    problem: Problem,
    exposure: Exposure,
    guide: AdditiveFit,
    options: TreeOptions,
    seed: int,
    threads: int,
    monitor: Monitor,
) -> Candidate:
    """Every fold and cause is boosted in step, and all stop together on the pooled held-out score."""
    asked, scorer = int(exposure.asked.sum()), problem.scorer
    stretch = np.minimum(np.arange(len(exposure.asked)) * options.stretches // asked, options.stretches)
    start = replace(guide.member, coefficients=guide.member.coefficients * np.float32(options.head_start))
    if not options.head_start:
        start = replace(start, terms=start.terms.take(np.arange(0)), coefficients=start.coefficients[..., :0])
    growers = [
        _Grower(problem, exposure, start, stretch, options, fold, seed, threads)
        for fold in range(len(start.base))
    ]

    def held_out_risks() -> Floats:
        risks = np.full_like(guide.risks, np.nan)
        for grower in growers:
            hazard = np.exp(np.minimum(grower.held_out, 20)).swapaxes(0, 1)
            risks[grower.scored] = scorer.risks(hazard, exposure.edges, grower.scored)
        return risks

    best, risks = 0, held_out_risks()
    monitor.record(scorer.score(risks))
    for look in range(1, 150):
        if not all(grower.grow(monitor) for grower in growers):
            break
        if monitor.record(scorer.score(latest := held_out_risks())):
            best, risks = look, latest
        if monitor.should_stop(patience=3):
            break
    trees = [trees for grower in growers for trees in grower.trees(best * ROUNDS)]
    base = np.array([grower.base for grower in growers])
    return Candidate(replace(start, base=base, forest=_flatten(trees, stretch)), risks)


class _Grower:
    """One fold's boosters. Their rows are the training points, once for each stretch in which they are at risk."""

    def __init__(
        self,
        problem: Problem,
        exposure: Exposure,
        start: Additive,
        stretch: Ints,
        options: TreeOptions,
        fold: int,
        seed: int,
        threads: int,
    ) -> None:
        summaries, self.stretch = problem.inputs.summaries, stretch
        own = replace(
            start, **{name: getattr(start, name)[[fold]] for name in ("coefficients", "shapes", "base")}
        )
        rows = np.flatnonzero(problem.fold != fold)
        rows = rows[problem.inputs.subject[rows] % -(-len(rows) * summaries.shape[1] // MOST_CELLS) == 0]
        member_of = np.eye(stretch.max() + 1, dtype=np.float32)[stretch]
        weight = np.where(np.arange(stretch.max() + 1) < options.stretches, 1, options.tail)
        row, part = np.nonzero((exposure.exposure[rows] @ member_of > 0) * weight)
        table = np.column_stack([summaries[rows[row]], part.astype(np.float32)])

        counts = np.array([exposure.counts(cause + 1, rows) for cause in range(len(problem.causes))])
        rate = np.exp(np.minimum(own.log_hazard(summaries[rows])[0], 20)) * exposure.exposure[rows]
        lift = np.log((counts.sum(axis=1) + 0.02) / (rate.sum(axis=1) + 0.02))
        self.base = own.base[0] + lift
        expected = (rate * np.exp(lift)[:, None]) @ member_of
        overlap = max(
            counts.sum() / max(len(np.unique(problem.inputs.subject[rows][counts.any(axis=(0, 2))])), 1), 1
        )
        settings = {
            "objective": "poisson",
            "poisson_max_delta_step": 0.1,
            "max_delta_step": 1.0,
            "learning_rate": options.learning_rate,
            "num_leaves": options.leaves,
            "min_data_in_leaf": 10,
            "min_sum_hessian_in_leaf": options.least_events * overlap,
            "lambda_l2": options.shrinkage * overlap,
            "feature_fraction": max(options.column_share, min(3 / table.shape[1], 1)),
            "bagging_fraction": options.row_share,
            "bagging_freq": 1,
            "extra_trees": options.random_splits,
            "feature_contri": [*(problem.allowed[fold] * 1.0), 1.0],
            "max_bin": 31,
            "bin_construct_sample_cnt": 5000,
            "feature_pre_filter": False,
            "use_missing": False,
            "force_col_wise": True,
            "deterministic": True,
            "seed": seed + fold,
            "num_threads": threads,
            "verbose": -1,
        }
        self.boosters = []
        for count, mean in zip(counts @ member_of, expected, strict=True):
            offset = np.log(np.maximum(mean[row, part], 1e-12))
            data = lightgbm.Dataset(
                table, count[row, part] + 1e-12, weight=weight[part], init_score=offset, params=settings
            )
            self.boosters.append(lightgbm.Booster(settings, data))

        self.scored = np.flatnonzero(problem.fold[problem.scorer.point] == fold)
        points = summaries[problem.scorer.point[self.scored]]
        self.held_out = own.log_hazard(points)[0] + lift[:, None]
        self.points, self.grown = points, [[] for _ in self.boosters]

    def grow(self, monitor: Monitor) -> bool:
        """Add some rounds; False if time ran out first."""
        new = []
        for booster, grown in zip(self.boosters, self.grown, strict=True):
            for _ in range(ROUNDS):
                if monitor.out_of_time:
                    return False
                booster.update()
            dumped = booster.dump_model(start_iteration=len(grown))["tree_info"][
                : booster.num_trees() - len(grown)
            ]
            new.append([tree["tree_structure"] for tree in dumped])
            grown += new[-1]
        self.held_out += _flatten(new, self.stretch).scores(self.points, len(new))
        return True

    def trees(self, count: int) -> list[list[dict[str, Any]]]:
        return [grown[:count] for grown in self.grown]


def _flatten(trees: list[list[dict[str, Any]]], stretch: Ints) -> Forest:
    """From LightGBM's nested nodes, a list of trees for each output."""
    nodes, left = [tree for some in trees for tree in some], []
    output = np.repeat(np.arange(len(trees)), [len(some) for some in trees])
    for node in nodes:  # grows as it is read, breadth first
        left.append(len(nodes))
        if "split_feature" in node:
            nodes += [node["left_child"], node["right_child"]]
    return Forest(
        root=np.arange(len(output), dtype=np.int32),
        output=output.astype(np.int32),
        column=np.array([node.get("split_feature", -1) for node in nodes], np.int32),
        number=np.array([node.get("threshold", node.get("leaf_value")) for node in nodes], np.float32),
        left=np.array(left, np.int32),
        stretch=stretch,
    )
