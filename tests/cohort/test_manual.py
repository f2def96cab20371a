import re
from pathlib import Path

import pytest
import yaml

from survflow.cohort.read import read_cohort
from survflow.cohort.settings import Columns, DataSettings
from survflow.cohort.splits import SplitRule

PAGE = (Path(__file__).parents[2] / "docs/data.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "format", "options"),
    [
        ("long.csv", "long", {"outcomes": "outcomes.csv"}),
        ("wide.csv", "wide", {"outcomes": "outcomes.csv"}),
        ("subjects.csv", "subjects", {}),
        ("start_stop.csv", "start_stop", {}),
        ("dated.csv", "long", {"export_date": "2024-12-31"}),
        ("omop", "omop", {}),
        ("synthea", "synthea", {}),
    ],
)
def test_each_example_is_read_as_its_format(write, tmp_path, monkeypatch, name, format, options):
    for title, text in re.findall(r'```csv title="(.+?)"\n(.+?)```', PAGE, re.DOTALL):
        write(text, title)
    monkeypatch.chdir(tmp_path)
    cohort = read_cohort(name, **options)
    assert (cohort.reading.format, cohort.outcomes.event.tolist()) == (format, [1, 0])


def test_the_settings_shown_are_valid_and_none_is_left_out():
    for text in re.findall(r"```yaml\n(.+?)```", PAGE, re.DOTALL):
        DataSettings(**yaml.safe_load(text)["cohort"])
    for text in re.findall(r"`(\{by: .+?\})`", PAGE):
        SplitRule(**yaml.safe_load(text))
    names = (*DataSettings.model_fields, *Columns.model_fields, *SplitRule.model_fields)
    assert [name for name in names if not re.search(rf"`{name}\b|\b{name}:", PAGE)] == []
