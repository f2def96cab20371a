from importlib.resources import files
from pathlib import Path

import pytest

from survflow import SurvflowError
from survflow.config import load_config

SHIPPED = sorted(
    file.name.removesuffix(".yaml") for file in files("survflow.configs").iterdir() if ".yaml" in file.name
)


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "a folder" / "run.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return str(path)

    return write


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_config_is_found_from_any_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spellings = (name, f"{name}.yaml", f"configs/{name}.yaml")
    first, *others = (load_config(spelling, ["data=export"]) for spelling in spellings)
    assert others == [first, first]


def test_the_demonstrations_short_search_is_not_used_on_real_data():
    assert load_config().model.trials
    assert load_config(None, ["data=records.csv"]).model.trials is None


def test_paths_count_from_the_config_and_overrides_from_the_current_folder(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = load_config(write("data: d.csv\noutcomes: o.csv"), ["outcomes=new: #1.csv"])
    assert config.data == tmp_path / "a folder" / "d.csv"
    assert config.outcomes == tmp_path / "new: #1.csv"


def test_overrides_are_typed_and_the_last_wins(write):
    changes = ["model.trials=2", "model.trials=3", "model.hyperparameters.learning_rate=1e-3", "name=007"]
    config = load_config(write("model: {encoder: mlp}"), [*changes, "horizons=90d, 365", "landmarks=2"])
    assert (config.model.encoder, config.model.trials) == ("mlp", 3)
    assert config.model.hyperparameters.learning_rate == 0.001
    assert (config.name, config.horizons, config.landmarks) == ("007", ("90d", 365), (2,))


def test_a_config_saved_on_windows_reads_the_same(write):
    assert load_config(write("\ufeffname: a\r\nhorizons: [1]\r\n")) == load_config(
        write("name: a\nhorizons: [1]")
    )


@pytest.mark.parametrize(
    ("data", "name"),
    [("/x/pbc2/data.csv", "pbc2"), ("/x/My cohort (v2).csv.gz", "My-cohort-v2"), ("/x/export", "export")],
)
def test_a_model_is_named_after_its_data(data, name):
    assert load_config(None, [f"data={data}"]).name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: {}", "modle: no such key; did you mean `model`"),
        ("model: {trails: 3}", "model.trails: no such key; did you mean `trials`"),
        ("model: {trials: -1}", "model.trials: Input should be greater than 0"),
        ("model: {budget: .inf}", "model.budget"),
        ("name: a\nname: b", "line 2"),
        ("name: ../elsewhere", "name: use up to 80 letters"),
        ("name: a@b", "name: use up to 80 letters"),
        ("horizons: []", "horizons"),
        ("cohort: {window: 1y}", "--data"),
        ("a: " + "[" * 5000 + "]" * 5000, "nesting past"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("1: 2", "not valid"),
    ],
)
def test_a_mistake_is_named(write, text, message):
    with pytest.raises(SurvflowError, match=message):
        load_config(write(text))


@pytest.mark.parametrize("text", ["subject_id,time\nJane Doe,3\n", 'subject_id: "Jane Doe\n: ['])
def test_data_given_as_a_config_is_not_quoted(write, text):
    with pytest.raises(SurvflowError) as refusal:
        load_config(write(text))
    assert "Jane" not in str(refusal.value)


def test_a_missing_config_is_not_taken_for_a_shipped_one():
    with pytest.raises(SurvflowError, match="There is no config"):
        load_config(str(Path("mine", "default.yaml")))
