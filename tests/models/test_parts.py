import numpy as np
import pytest
import torch
from scipy.linalg import expm

from survflow.models.encoders import Batch, Linear
from survflow.models.hazards import incidence
from survflow.models.layers import STOCK, dropout, noise
from survflow.models.parallel import in_chunks
from survflow.models.specs import NetworkSpec, Piece


@pytest.mark.parametrize("causes", [1, 3])
def test_incidence_is_the_markov_chains(causes):
    rng = np.random.default_rng(0)
    edges, start = np.array([0, 0.5, 1, 2.5, 4]), np.array([0, 0, 0.5, 1.2])
    horizons = np.array([2, 0.1, 0.5, 0.6])
    hazard = rng.exponential(0.4, (2, len(start), causes, 4)) * (rng.random(4) > 0.3)
    expected = np.zeros((len(start), causes, len(horizons)))
    for copy, point, h in np.ndindex(2, len(start), len(horizons)):
        shares = np.diff(edges.clip(start[point], start[point] + horizons[h])) / np.diff(edges)
        state = np.eye(causes + 1)[0]
        for rates in (hazard[copy, point] * shares).T:
            state = state @ expm(np.outer(np.eye(causes + 1)[0], [-rates.sum(), *rates]))
        expected[point, :, h] += state[1:] / 2
    np.testing.assert_allclose(incidence(hazard, edges, start, horizons), expected, atol=1e-7)


@pytest.mark.parametrize("count", [1, 600, 9001])
def test_chunks_come_back_whole_and_in_order(count, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    rows = np.random.default_rng(0).permutation(count)
    np.testing.assert_array_equal(in_chunks(lambda chunk: chunk * 0.5, rows), rows * 0.5)


@pytest.mark.parametrize("rows", [256, STOCK // 8])
def test_dropout_keeps_the_mean_and_draws_anew(rows):
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(2, rows, 64), 0.25, training=True) for _ in range(2))
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25**2, abs=0.01)
    assert noise(first).std() == pytest.approx(1, abs=0.02)


def test_a_piece_rises_between_its_knots():
    shape = {"copies": 1, "codes": 0, "columns": 2, "causes": 1, "edges": (0, 1)}
    spec = NetworkSpec(encoder="linear", head="cox", pieces=(Piece(1, -1, 1), Piece(1, 1, 5)), **shape)
    summaries = torch.tensor([[7.0, -3], [7, 0], [7, 2], [7, 9]])
    inputs = Linear(spec)(Batch(summaries, None))
    assert inputs.tolist() == [[7, -3, 0, 0], [7, 0, 0.5, 0], [7, 2, 1, 0.25], [7, 9, 1, 1]]
