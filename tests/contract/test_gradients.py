"""Every encoder and head gives a finite loss and finite gradients on the batches that break other tools."""

from copy import deepcopy

import numpy as np
import pandas as pd
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from survflow.models.heads import Targets

# time, the share of it that passed before entry, event, and what is added to the network's output
subjects = st.tuples(
    st.sampled_from([0.0, 1e-6, 0.5, 1.0, 3.0, 1e6]),
    st.sampled_from([0.0, 0.5, 1.0]),
    st.integers(0, 2),
    st.sampled_from([-50.0, 0.0, 50.0]),
)


@settings(max_examples=20)
@given(batch=st.lists(subjects, min_size=1, max_size=6))
@example(batch=[(1.0, 0.0, 0, 0.0), (3.0, 0.0, 0, 0.0)]).via("all censored")
@example(batch=[(0.0, 0.0, 1, 0.0), (0.0, 0.0, 0, 0.0), (0.0, 0.0, 2, 0.0)]).via("zero durations")
@example(batch=[(1e-6, 0.0, 1, -50.0), (1e6, 0.5, 2, 50.0), (1e6, 0.0, 0, -50.0)]).via("extremes")
def test_gradients_are_finite(network, cohort, batch):
    loss, gradients = backward(*network, cohort, batch)
    assert loss.isfinite() and gradients.isfinite().all()


def test_a_confidently_wrong_output_still_has_a_gradient(network, cohort):
    for shift in (-50.0, 50.0):
        _, gradients = backward(*network, cohort, [(0.5, 0.0, 1, shift), (3.0, 0.0, 0, -shift)])
        is_wrong = (shift > 0) == (network[0].spec.head == "aft")  # whose output is a time, not a hazard
        assert not is_wrong or gradients.abs().max() > 1e-3


def backward(network, design, cohort, batch):
    network = deepcopy(network).train().requires_grad_()
    time, late, event, shift = (torch.tensor(np.array(column)) for column in zip(*batch, strict=True))
    inputs = design.read(cohort.records, pd.Series(range(len(batch))), np.zeros(len(batch)))
    output = network(network.batch(inputs))
    output = (output.movedim(1, -1) + shift.float()).movedim(-1, 1)
    targets = Targets(time, event, time * late, torch.ones(network.spec.copies, len(batch)))
    loss = network.head.loss(output, targets, network.head.encode(targets))
    loss.backward()
    return loss, torch.cat([value.grad.ravel() for value in network.parameters() if value.grad is not None])
