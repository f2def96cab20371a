"""Repeatable samples of subjects, for work that need not grow with the cohort."""

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..cohort.cohort import Cohort


def shuffled_places(subject_ids: pd.Series | pd.Index) -> Ints:
    """A random place in line for each of these distinct ids. The order in which they come changes nothing."""
    rank = pd.factorize(subject_ids, sort=True)[0]
    return np.random.default_rng(0).permutation(len(rank))[rank]


def sample_cohort(cohort: Cohort, subjects: int) -> Cohort:
    """At most so many of its subjects."""
    ids = cohort.outcomes["subject_id"]
    return cohort if len(ids) <= subjects else cohort.subset(ids[shuffled_places(ids) < subjects])
