"""A table with one row a subject."""

import numpy as np
import pandas as pd


def static_table(subjects: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Thirty numeric features, of which four matter, and the outcomes."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((subjects, 30))
    time = rng.exponential(5 * np.exp(-x[:, 0] - 0.5 * np.abs(x[:, 1]) - 0.5 * x[:, 2] * x[:, 3]))
    dropout = rng.exponential(10, subjects)
    outcomes = pd.DataFrame({"time": np.minimum(time, dropout), "event": (time <= dropout) * 1})
    return tuple(
        t.rename_axis("subject_id").reset_index() for t in (pd.DataFrame(x).add_prefix("x"), outcomes)
    )
