"""A trivial pipeline on Prefect, Great Expectations, Optuna, torch and MLflow, each left on its defaults.

`commands` times it as the yardstick for a run's fixed overhead. Only telemetry is off.
"""

import survflow  # noqa: F401  (its switches come before the libraries)

# isort: split
import great_expectations as gx
import mlflow
import numpy as np
import optuna
import pandas as pd
import torch
from prefect import flow, task


class Linear(mlflow.pyfunc.PythonModel):
    def __init__(self, weight):
        self.weight = weight

    def predict(self, context, model_input, params=None):
        return (torch.tensor(model_input.x.to_numpy()) * self.weight).numpy()


@task
def generate():
    x = np.random.default_rng(0).normal(size=300)
    return pd.DataFrame({"x": x, "y": 2 * x})


@task
def validate(table):
    source = gx.get_context().data_sources.add_pandas("source").add_dataframe_asset("table")
    batch = source.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
    assert batch.validate(gx.expectations.ExpectColumnValuesToNotBeNull(column="x")).success


@task
def tune(table):
    x, y = (torch.tensor(table[column].to_numpy()) for column in "xy")
    weight = torch.zeros(1, requires_grad=True)

    def objective(trial):
        optimizer = torch.optim.Adam([weight], lr=trial.suggest_float("rate", 0.1, 0.2))
        for _ in range(20):
            optimizer.zero_grad()
            loss = (x * weight - y).square().mean()
            loss.backward()
            optimizer.step()
        return loss.item()

    optuna.create_study().optimize(objective, n_trials=1)
    return weight.item()


@task
def register(weight):
    with mlflow.start_run():
        mlflow.log_metric("weight", weight)
        logged = mlflow.pyfunc.log_model(name="model", python_model=Linear(weight), registered_model_name="m")
    return logged.registered_model_version


@task
def promote(version):
    mlflow.MlflowClient().set_registered_model_alias("m", "champion", version)


@flow
def pipeline():
    table = generate()
    validate(table)
    promote(register(tune(table)))


if __name__ == "__main__":
    pipeline()
