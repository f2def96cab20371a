"""Boosted trees on the interval likelihood, starting from a share of the additive member's log hazard."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import lightgbm
import numpy as np

from ..arrays import Floats, Ints
from ..models.forest import Forest
from ..models.parallel import cores, in_parallel
from .additive import AdditiveFit
from .candidate import Candidate, Monitor
from .exposure import Exposure
from .problem import Problem

Tree = dict[str, Any]  # LightGBM's nested nodes

ROUNDS = 10  # between two looks at the held-out score
MOST_LOOKS = 100
MOST_POINTS = 300_000
MOST_COLUMNS = 250
CONTROLS = 2  # rows without an event that are drawn for each one expected
TAIL = 0.3  # the weight of follow-up past the last horizon
LIGHTGBM = {
    "objective": "poisson",
    "poisson_max_delta_step": 0.1,
    "max_delta_step": 1.0,
    "learning_rate": 0.12,
    "min_data_in_leaf": 10,
    "max_bin": 31,
    "bin_construct_sample_cnt": 2000,
    "feature_pre_filter": False,
    "use_missing": False,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class TreeOptions:
    leaves: int
    stretches: int  # of the horizon, between which effects may differ; the tail is one more
    shrinkage: float  # a leaf's ridge penalty, in events
    greedy: bool  # otherwise thresholds are random, which gives smoother risks
    seed: int
    head_start: float = 0.0  # the share of the additive log hazard to start from


def fit_trees(
    problem: Problem, exposure: Exposure, guide: AdditiveFit, options: TreeOptions, monitor: Monitor
) -> Candidate:
    """Every fold and cause is boosted in step, and all stop together on the pooled held-out score."""
    intervals, asked, scorer = len(exposure.asked), int(exposure.asked.sum()), problem.scorer
    stretch = np.minimum(np.arange(intervals) * options.stretches // asked, options.stretches)

    def start(fold: int) -> _Grower:
        monitor.check_time()
        return _Grower(problem, exposure, guide, stretch, options, fold)

    growers = in_parallel(start, range(len(guide.relevance)))

    def held_out_risks() -> Floats:
        risks = np.full_like(guide.risks, np.nan)
        for grower in growers:
            hazard = np.exp(np.minimum(grower.held_out, 20)).swapaxes(0, 1)
            risks[grower.scored] = scorer.risks(hazard, exposure.edges, grower.scored)
        return risks

    best, risks = 0, held_out_risks()
    monitor.record(scorer.score(risks))
    for look in range(1, MOST_LOOKS):
        if not all(in_parallel(lambda grower: grower.grow(monitor), growers)):
            break
        if monitor.record(scorer.score(latest := held_out_risks())):
            best, risks = look, latest
        if monitor.should_stop(patience=3):
            break
    forest = flatten([trees[: best * ROUNDS] for grower in growers for trees in grower.trees], stretch)
    base = np.array([grower.base for grower in growers])
    return Candidate(replace(guide.member.scaled(options.head_start), base=base, forest=forest), risks)


class _Grower:
    """One fold's boosters, one a cause. A row is a training point in one stretch of the horizon."""

    def __init__(
        self,
        problem: Problem,
        exposure: Exposure,
        guide: AdditiveFit,
        stretch: Ints,
        options: TreeOptions,
        fold: int,
    ) -> None:
        points = problem.training_points(fold, MOST_POINTS)
        summaries, additive = problem.inputs.summaries[points], guide.member.keeping(np.array([fold]))
        ranked = np.argsort(-guide.relevance[fold], kind="stable")
        columns = np.sort(ranked[problem.allowed[fold, ranked]][:MOST_COLUMNS])
        self.columns, self.stretch = [*columns.tolist(), summaries.shape[1]], stretch

        counts = np.array([exposure.counts(cause + 1, points) for cause in range(len(problem.causes))])
        effects = additive.log_hazard(summaries)[0] - additive.base[0, :, None]
        guided, started = (
            np.exp(np.minimum(additive.base[0, :, None] + share * effects, 20)) * exposure.exposure[points]
            for share in (1, options.head_start)
        )
        lift = (counts.sum(axis=1) + 0.02) / (started.sum(axis=1) + 0.02)
        self.base = additive.base[0] + np.log(lift)
        within = np.eye(stretch.max() + 1, dtype=np.float32)[stretch]
        counts, guided, started = (cells @ within for cells in (counts, guided, started * lift[:, None]))

        # Rows with no event and little risk say little, so a weighted sample stands for them.
        chance = np.minimum((CONTROLS * np.maximum(guided, started) + counts).sum(axis=0) + 0.02, 1)
        drawn = np.random.default_rng(options.seed + fold).random(chance.shape) < chance
        row, part = np.nonzero(drawn & (started.sum(axis=0) > 0))
        table = np.column_stack([summaries[np.ix_(row, columns)], part.astype(np.float32)])
        weight = np.where(part < options.stretches, 1, TAIL) / chance[row, part]

        struck = problem.inputs.subject[points][counts.any(axis=(0, 2))]
        overlap = max(len(struck), 1) / max(len(np.unique(struck)), 1)  # the points in which one event shows
        settings = LIGHTGBM | {
            "extra_trees": not options.greedy,
            "num_leaves": options.leaves,
            "min_sum_hessian_in_leaf": 3 * overlap,
            "lambda_l2": options.shrinkage * overlap,
            "feature_fraction": min(2 / table.shape[1] ** 0.5, 1),
            "seed": options.seed + fold,
            "num_threads": cores() if len(guide.relevance) == 1 else 1,
        }
        self.boosters = []
        for count, mean in zip(counts[:, row, part], started[:, row, part], strict=True):
            # LightGBM refuses counts that are all 0, as a rare cause's can be.
            data = lightgbm.Dataset(
                table, count + 1e-12, weight=weight, init_score=np.log(mean + 1e-12), params=settings
            )
            self.boosters.append(lightgbm.Booster(settings, data))
        self.trees: list[list[Tree]] = [[] for _ in self.boosters]

        self.scored = np.flatnonzero(problem.fold[problem.scorer.point] == fold)
        self.summaries = problem.inputs.summaries[problem.scorer.point[self.scored]]
        self.held_out = (
            additive.scaled(options.head_start).log_hazard(self.summaries)[0] + np.log(lift)[:, None]
        )

    def grow(self, monitor: Monitor) -> bool:
        """Add some rounds; False if time ran out first."""
        _quieten()
        new = []
        for booster, trees in zip(self.boosters, self.trees, strict=True):
            before = booster.num_trees()
            for _ in range(ROUNDS):
                if monitor.out_of_time:
                    return False
                booster.update()
            dumped = (
                booster.dump_model(start_iteration=before)["tree_info"]
                if booster.num_trees() > before
                else []
            )
            new.append([self._renumber(tree["tree_structure"]) for tree in dumped])
            # A round that finds no split adds no tree; an empty one keeps the count in step.
            trees += new[-1] + [{"leaf_value": 0.0}] * (ROUNDS - len(dumped))
        self.held_out += flatten(new, self.stretch).scores(self.summaries, len(new))
        return True

    def _renumber(self, node: Tree) -> Tree:
        if "split_feature" in node:
            node["split_feature"] = self.columns[node["split_feature"]]
            self._renumber(node["left_child"])
            self._renumber(node["right_child"])
        return node


def _quieten() -> None:
    """LightGBM keeps a log level for each thread, and sets it only when given parameters."""
    lightgbm.Dataset(np.zeros((1, 1)), params={"verbose": -1}).construct()


def flatten(trees: list[list[Tree]], stretch: Ints) -> Forest:
    """From a list of trees for each output."""
    nodes, left, first_node = [], [], [0]
    for tree in chain(*trees):
        own = [tree]
        for node in own:  # grows as it is read, breadth first
            left.append(len(own))
            if "split_feature" in node:
                own += [node["left_child"], node["right_child"]]
        nodes += own
        first_node.append(len(nodes))
    return Forest(
        first_node=np.array(first_node, np.int32),
        output=np.repeat(np.arange(len(trees), dtype=np.int32), [len(some) for some in trees]),
        column=np.array([node.get("split_feature", -1) for node in nodes], np.int32),
        number=np.array([node.get("threshold", node.get("leaf_value")) for node in nodes], np.float32),
        left=np.array(left, np.int32),
        stretch=stretch,
    )
