import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import survflow
from survflow.cohort.splits import SplitRule
from survflow.models.bundle import FORMAT

STORED = Path(__file__).with_name("bundles")
RECORDS = STORED / "format_1" / "records.csv"


@pytest.mark.parametrize(
    "bundle", sorted(STORED.glob("*/*/")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_a_stored_bundle_gives_the_risks_that_it_always_gave(bundle):
    risks = survflow.load_model(bundle).predict(bundle.with_name("records.csv"), at=1.5, horizons=[0.4, 3])
    # Single precision sums differ in their last digits between processors.
    pd.testing.assert_frame_equal(risks, pd.read_csv(bundle / "risks.csv"), check_dtype=False, atol=1e-5)


def test_the_current_format_has_stored_bundles():
    assert list(STORED.glob(f"format_{FORMAT}/*/model.json"))


@pytest.fixture
def bundle(tmp_path):
    return Path(shutil.copytree(STORED / "format_1" / "mlp_aft", tmp_path / "model"))


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
def test_a_truncated_bundle_is_refused(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:-20])
    with pytest.raises(survflow.SurvflowError, match=f"{name} is damaged"):
        survflow.load_model(bundle)


def test_a_later_format_asks_for_an_upgrade(bundle):
    (bundle / "model.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(survflow.SurvflowError, match="upgrade survflow"):
        survflow.load_model(bundle)


def test_data_in_another_coding_is_refused(bundle):
    model, records = survflow.load_model(bundle), pd.read_csv(RECORDS)
    with pytest.raises(survflow.SurvflowError, match="knows none of the codes"):
        model.predict(records.assign(code="ICD//" + records.code), at=1)
    respelt = pd.DataFrame({"subject_id": range(100, 130), "code": "sex=F"})
    respelt_too = pd.concat([records, respelt])
    with pytest.raises(survflow.SurvflowError, match="'sex' has 30 values that the model never saw"):
        model.predict(respelt_too, at=1)
    assert len(model.with_card(split=SplitRule(by="site", test_sites=["B"])).predict(respelt_too, at=1))
    assert len(model.predict(pd.concat([records, respelt.assign(time=5.0)]), at=1))
