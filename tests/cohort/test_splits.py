import pandas as pd
import pytest
from pydantic import ValidationError

from survflow.cohort.read import read_cohort
from survflow.cohort.splits import SplitRule, held_out, split_cohort


def cohort_of(ids, **columns):
    return read_cohort(pd.DataFrame({"subject_id": ids, "duration": 1, "event": 1, **columns}))


def ids_tested(cohort, **rule):
    train, test = split_cohort(cohort, SplitRule(**rule))
    assert len(train.outcomes) + len(test.outcomes) == len(cohort.outcomes)
    assert set(test.records.subject_id) <= set(test.outcomes.subject_id)
    return test.outcomes.subject_id.tolist()


def test_the_split_is_pinned_since_stored_models_depend_on_it():
    assert ids_tested(cohort_of(range(30))) == [1, 2, 4, 8, 10, 24, 25, 27]


def test_the_split_holds_as_data_grows_and_however_ids_are_spelt():
    few = set(ids_tested(cohort_of(range(200))))
    for spell in (int, str, float, "{:05}".format):
        assert {int(id) for id in ids_tested(cohort_of(list(map(spell, range(400))))) if int(id) < 200} == few
    assert held_out(cohort_of(range(20_000)), SplitRule(test_share=0.3)).mean() == pytest.approx(
        0.3, abs=0.01
    )


def test_by_calendar(refusal):
    data = pd.DataFrame(
        {"subject_id": [1, 2], "index_date": ["2019-12-31", "2020-01-01"], "duration": 1, "event": 1}
    )
    rule = {"by": "calendar", "test_from": "2020-01-01"}
    assert ids_tested(read_cohort(data, duration_unit="y"), **rule) == [2]
    assert "needs dates" in refusal(ids_tested, cohort_of([1, 2]), **rule)


@pytest.mark.parametrize("sites", [["north", "south", "north"], [1, 2, 1]])
def test_by_site(sites, refusal):
    assert ids_tested(cohort_of([1, 2, 3], site=sites), by="site", test_sites=sites[0]) == [1, 3]
    moving = cohort_of([1, 1, 2], site=sites, time=[0, 0.5, 0])
    assert "1 subjects" in refusal(ids_tested, moving, by="site", test_sites=sites[0])
    assert "for testing" in refusal(ids_tested, moving, by="site", test_sites="east")


def test_a_rule_that_would_be_ignored_is_refused():
    with pytest.raises(ValidationError, match="go together"):
        SplitRule(test_from="2020-01-01")


def test_a_subset_takes_ids_or_a_mask_and_refuses_strangers(refusal):
    cohort = read_cohort(pd.DataFrame({"subject_id": range(4), "x": 1, "duration": 2, "event": [0, 0, 1, 1]}))
    for chosen in ([2, 3], {2, 3}, cohort.outcomes.event > 0):
        assert cohort.subset(chosen).records.subject_id.tolist() == [2, 3]
    assert "None of these 2 ids" in refusal(cohort.subset, ["2", "3"])
