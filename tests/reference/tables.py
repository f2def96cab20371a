"""Real tables from scikit-survival's data sets, as `features, outcomes`. Both environments import this."""

import numpy as np
import pandas as pd
from sksurv.datasets import load_flchain, load_gbsg2, load_whas500

WHAS_FEATURES = ["age", "hr", "diasbp", "bmi", "gender", "chf"]


def whas500():
    """Survival after a heart attack, in days; a few ties."""
    features, outcome = load_whas500()
    return features[WHAS_FEATURES].astype(float), _outcomes(outcome["lenfol"], outcome["fstat"])


def whas500_by_quarter():
    """The same in whole quarters, so that nearly every event is tied."""
    features, outcomes = whas500()
    return features, outcomes.assign(time=np.ceil(outcomes.time / 91))


def whas500_after_discharge():
    """Delayed entry: only those who left hospital alive, from the day that they left."""
    features, outcomes = whas500()
    outcomes["entry"] = load_whas500()[0].los.astype(float)
    discharged = outcomes.entry < outcomes.time
    return features[discharged], outcomes[discharged]


def gbsg2():
    """Recurrence of breast cancer; skewed counts."""
    features, outcome = load_gbsg2()
    features = features.assign(hormones=features.horTh == "yes")
    kept = ["age", "tsize", "pnodes", "progrec", "estrec", "hormones"]
    return features[kept].astype(float), _outcomes(outcome["time"], outcome["cens"])


def flchain_by_age():
    """Death on the scale of age in whole years past 50: heavy ties, among entries and exits too."""
    features, outcome = load_flchain()
    outcomes = _outcomes(features.age - 50 + np.floor(outcome["futime"] / 365.25) + 1, outcome["death"])
    outcomes["entry"] = features.age - 50.0
    features = features.assign(male=features.sex == "M")[["male", "kappa", "lambda"]].astype(float)
    return features.iloc[::4], outcomes.iloc[::4]


def _outcomes(time, event):
    return pd.DataFrame({"time": np.asarray(time, float), "event": event.astype(int)})


TABLES = {
    table.__name__: table
    for table in (whas500, whas500_by_quarter, whas500_after_discharge, gbsg2, flchain_by_age)
}
