"""An epoch of the tutorial's LSTM (128/256, batch 32), batching included, against a plain padded loop."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from survflow.cohort.cohort import Cohort
from survflow.features.visit_clock import count_in_visits
from survflow.losses import DiscreteTimeSurvivalLoss
from survflow.synthetic.simulate import simulate
from survflow.training.candidate import Monitor
from survflow.training.loop import Trainer
from survflow.training.networks import make_trainer
from survflow.training.problem import prepare

from .timing import median_seconds, row

SUBJECTS, EMBEDDING, WIDTH, BATCH, DROPOUT, TARGET = 1600, 128, 256, 32, 0.3, 15


def heavy_tailed() -> Cohort:
    """Log-normal counts, as in hospital data: a median of 10 visits (up to 300) and of 5 codes (up to 60)."""
    rng = np.random.default_rng(0)
    visits = rng.lognormal(np.log(10), 1, SUBJECTS).clip(2, 300).astype(int)
    codes = rng.lognormal(np.log(5), 0.8, visits.sum()).clip(1, 60).astype(int)
    records = pd.DataFrame(
        {
            "subject_id": np.arange(SUBJECTS).repeat(visits).repeat(codes),
            "time": np.concatenate([np.arange(count, dtype=float) for count in visits]).repeat(codes),
            "code": pd.Categorical((2000 ** rng.random(codes.sum())).astype(int).astype(str)),
            "numeric_value": np.nan,
        }
    )
    events = rng.integers(2, size=SUBJECTS)
    return Cohort(
        records, pd.DataFrame({"subject_id": range(SUBJECTS), "time": visits - 0.5, "event": events})
    )


def our_trainer(cohort: Cohort) -> Trainer:
    problem = prepare(count_in_visits(cohort), (4.0,), (1.0,), seed=0, in_visits=True)
    parameters = {"encoder": "lstm", "head": "logistic_hazard", "summaries": False, "learning_rate": 1e-3}
    parameters |= {"embedding": EMBEDDING, "width": WIDTH, "batch_size": BATCH, "dropout": DROPOUT}
    return make_trainer(problem, parameters, folds=1, seed=0)


class PaddedLstm(nn.Module):
    """Embeds a (subjects, visits, codes) tensor, in which 0 is padding, and averages each visit."""

    def __init__(self, codes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(codes + 1, EMBEDDING, padding_idx=0)
        self.lstm = nn.LSTM(EMBEDDING, WIDTH, batch_first=True)
        self.hazard = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(WIDTH, 1), nn.Sigmoid())

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        visits = self.embedding(codes).sum(2) / (codes > 0).sum(2, keepdim=True).clamp(min=1)
        return self.hazard(self.lstm(visits)[0]).squeeze(-1)


def padded_seconds(trainer: Trainer, repeats: int, *, by_batch: bool) -> float:
    """An epoch on the trainer's own subjects and visits, padded to each batch's longest or the cohort's."""
    inputs, histories = trainer.problem.inputs, trainer.problem.inputs.histories
    by_visit = (torch.tensor(histories.code).long() + 1).tensor_split(histories.first_record[1:-1].tolist())
    last_points = pd.Series(trainer.points).groupby(inputs.subject[trainer.points]).last().to_numpy()
    subjects = inputs.subject[last_points]
    spans = zip(
        histories.first_visit[subjects], histories.last_visit(subjects, inputs.time[last_points]), strict=True
    )
    sequences = [pad_sequence(list(by_visit[first : last + 1]), batch_first=True) for first, last in spans]
    largest = np.max([visits.shape for visits in sequences], axis=0)

    def collate(batch: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        lengths = torch.tensor([len(visits) for visits in batch])
        shape = np.max([visits.shape for visits in batch], axis=0) if by_batch else largest
        codes = torch.zeros(len(batch), *shape, dtype=torch.long)
        for slot, visits in zip(codes, batch, strict=True):
            slot[: len(visits), : visits.shape[1]] = visits
        return codes, lengths

    loader = torch.utils.data.DataLoader(sequences, BATCH, shuffle=True, collate_fn=collate)
    model, loss = PaddedLstm(int(histories.code.max()) + 1), DiscreteTimeSurvivalLoss()
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, weight_decay=1e-4)

    steps = len(loader) if by_batch else 3  # batches of one shape all cost the same

    def train() -> None:
        for codes, lengths in islice(loader, steps):
            optimiser.zero_grad()
            mask = torch.arange(codes.shape[1]) < lengths[:, None]
            loss(model(codes), lengths - 1, lengths % 2, mask).backward()  # any labels cost the same
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()

    return median_seconds(train, repeats) * len(loader) / steps


def measure(repeats: int) -> Iterator[dict]:
    cohorts = {
        "simulated": simulate(subjects=SUBJECTS, truth_subjects=0).cohort,
        "heavy-tailed": heavy_tailed(),
    }
    for name, cohort in cohorts.items():
        trainer = our_trainer(cohort)
        ours = median_seconds(lambda trainer=trainer: trainer.train(trainer.batches(), Monitor()), repeats)
        for peer, by_batch in {"PyTorch, padded by batch": True, "PyTorch, one padded tensor": False}.items():
            theirs = padded_seconds(trainer, repeats, by_batch=by_batch)
            yield row(f"tutorial LSTM epoch, {name} visits", peer, theirs, ours, TARGET)
