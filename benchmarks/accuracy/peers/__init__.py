"""Six tuned peers, which run in an environment of their own (benchmarks/requirements.txt).

Each is a landmark supermodel (a static cohort has the one landmark 0) on the same hand-made features, tuned
by the IPCW Brier score on inner folds split by subject. The amount of search depends on the size of the
cohort and never on the clock.
"""

NAMES = ("xgb", "survivalboost", "logistic_hazard", "deephit", "rsf", "cox")
