"""Write the reference values in this folder, with the environment of benchmarks/requirements.txt:

PEERS_PYTHON tests/reference/regenerate.py
"""

import json
from importlib.metadata import version
from pathlib import Path

import lifelines
import numpy as np
import pandas as pd
import torch
from pycox.models import loss as pycox
from pycox.models.data import pair_rank_mat
from tables import TABLES

SUBJECTS, INTERVALS, SIGMA = 12, 5, 0.25
FITTERS = {
    "weibull": lifelines.WeibullAFTFitter,
    "log_normal": lifelines.LogNormalAFTFitter,
    "log_logistic": lifelines.LogLogisticAFTFitter,
}


def losses():
    """pycox's losses on random tensors: one value a subject, but for Cox's mean over events."""
    rng = np.random.default_rng(0)
    inputs = {
        "logits": rng.normal(-0.5, 1.5, (SUBJECTS, 2, INTERVALS)).round(3),
        "interval": rng.integers(INTERVALS, size=SUBJECTS),
        "fraction": rng.uniform(0.05, 0.95, SUBJECTS).round(3),
        "cause": rng.permutation(np.arange(SUBJECTS) % 3),
    }
    logits, interval, fraction, cause = map(torch.tensor, inputs.values())
    single, event = logits[:, 0], (cause > 0).double()
    pairs = torch.tensor(pair_rank_mat(interval.numpy(), event.numpy())).double()
    values = {
        "logistic_hazard": pycox.nll_logistic_hazard(single, interval, event, "none"),
        "piecewise_exponential": pycox.nll_pc_hazard_loss(single, interval, event, fraction, "none"),
        "deephit_likelihood": pycox.nll_pmf(single, interval, event, "none", 0),
        "deephit_likelihood_causes": pycox.nll_pmf_cr(logits, interval, cause, "none", 1e-300),
        "deephit_ranking": _in_double(pycox.rank_loss_deephit_single, single, interval, event, pairs),
        "deephit_ranking_causes": _in_double(pycox.rank_loss_deephit_cr, logits, interval, cause, pairs),
        "cox": pycox.cox_ph_loss(single[:, 0], interval + fraction, event, 0),
    }
    return {
        "pycox": version("pycox"),
        "sigma": SIGMA,
        "inputs": {name: array.tolist() for name, array in inputs.items()},
        "losses": {name: _rounded(value.numpy().ravel()) for name, value in values.items()},
    }


def _in_double(rank_loss, *tensors):
    torch.set_default_dtype(torch.float64)
    return rank_loss(*tensors, SIGMA, "none")


def regressions():
    """lifelines' unpenalised fits to each table, and their risks for its first rows."""
    fits = {"lifelines": version("lifelines")}
    for name, table in TABLES.items():
        features, outcomes = table()
        horizons = np.quantile(outcomes.time[outcomes.event > 0], [0.3, 0.7], method="lower")
        frame = pd.concat([features, outcomes], axis=1).rename(columns={"lambda": "lambda_"})
        columns = {
            "duration_col": "time",
            "event_col": "event",
            "entry_col": "entry" if "entry" in frame else None,
        }

        cox = lifelines.CoxPHFitter().fit(
            frame, **columns, fit_options={"precision": 1e-10, "r_precision": 1e-14}
        )
        fits[name] = {
            "horizons": horizons.tolist(),
            "cox": {
                "coefficients": _rounded(cox.params_),
                "standard_errors": _rounded(cox.standard_errors_),
                "log_likelihood": _rounded(cox.log_likelihood_),
            },
        }
        for distribution, fitter in FITTERS.items():
            aft = fitter().fit(frame, **columns, fit_options={"ftol": 1e-14, "maxiter": 2000})
            location, spread = (
                aft.params_[aft._primary_parameter_name],
                aft.params_[aft._ancillary_parameter_name],
            )
            fits[name][distribution] = {
                "intercept": _rounded(location["Intercept"]),
                "coefficients": _rounded(location[frame.columns[: features.shape[1]]]),
                # lifelines gives the log-normal a scale, and the others a shape, which is its reciprocal.
                "log_scale": _rounded(spread["Intercept"] * (1 if distribution == "log_normal" else -1)),
                "log_likelihood": _rounded(aft.log_likelihood_),
                "risks": _rounded(1 - aft.predict_survival_function(frame.head(4), times=horizons).T),
            }
    return fits


def _rounded(values):
    return np.round(np.asarray(values, float), 10).tolist()


if __name__ == "__main__":
    for reference in (losses, regressions):
        text = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in reference().items())
        Path(__file__).with_name(f"{reference.__name__}.json").write_text(f"{{\n{text}\n}}\n")
