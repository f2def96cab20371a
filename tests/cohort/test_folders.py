from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import yaml

from survflow.cohort.queries import read_queries
from survflow.cohort.read import read_cohort
from survflow.cohort.splits import SplitRule, split_cohort

OMOP = {
    "PERSON.csv": """
        PERSON_ID,GENDER_CONCEPT_ID,YEAR_OF_BIRTH,MONTH_OF_BIRTH,DAY_OF_BIRTH,CARE_SITE_ID
        1,8507,1960,1,1,7
        2,8532,1980,,,0
    """,
    "observation_period.csv": """
        person_id,observation_period_start_date,observation_period_end_date
        1,2015-01-01,2020-01-10
        1,2020-01-11,2020-12-31
        2,2015-01-01,2020-01-21
        2,2021-01-01,2022-01-01
        3,2015-01-01,2022-01-01
    """,
    "drug_exposure.csv": """
        person_id,drug_concept_id,drug_source_concept_id,drug_exposure_start_date,drug_exposure_end_date
        1,11,0,2020-01-01,2020-06-01
        2,0,12,2020-01-01,
        2,0,0,2020-01-02,
        3,11,0,2020-01-01,
    """,
    "visit_occurrence.csv": """
        person_id,visit_occurrence_id,visit_concept_id,visit_start_date,visit_end_date
        1,50,9201,2020-01-03,2020-01-08
        1,51,9201,2020-02-01,2020-02-09
    """,
    "condition_occurrence.csv": """
        person_id,visit_occurrence_id,condition_concept_id,condition_start_date
        1,50.0,30,2020-01-03
        1,51.0,21,2020-02-01
        2,,20,2021-06-01
    """,
    "measurement.csv": """
        person_id,measurement_concept_id,measurement_date,value_as_number,unit_concept_id,value_as_concept_id
        1,40,2020-01-02,5.5,8753,0
        1,41,2020-01-02,,0,9191
    """,
    "death.csv": "person_id,death_date,cause_concept_id\n2,2020-01-11,",
    "observation.csv": "person_id,observation_concept_id,observation_date\n",
    "concept.csv": "concept_id,concept_name\n40,Glucose\n8753,millimole per liter",
    "concept_ancestor.csv": "ancestor_concept_id,descendant_concept_id\n10,11\n10,12\n20,20\n20,21",
}


@pytest.fixture
def omop(write):
    return [write(text, name) for name, text in OMOP.items()][-1].parent


def test_omop(omop, rows):
    cohort = read_cohort(omop, origin_codes=10, outcome_codes=20, min_history="1y")
    assert rows(cohort.outcomes) == [(1, 31, 1), (2, 10, 2)]  # the bleed when it began; a death competes
    assert rows(cohort.records[cohort.records.subject_id == 1].iloc[:, 1:]) == [
        (None, "age_at_origin", 60),
        (None, "gender=8507", None),
        (None, "site=7", None),
        (0, "DRUG//11", None),
        (1, "MEASUREMENT//40//8753", 5.5),
        (1, "MEASUREMENT//41=9191", None),
        (2, "VISIT//9201", None),
        (7, "CONDITION//30", None),  # stamped at admission, known at discharge
        (31, "VISIT//9201", None),
    ]
    assert cohort.descriptions == {"MEASUREMENT//40//8753": "Glucose: millimole per liter"}
    assert [step.records for step in cohort.flow] == [1, 1, 3]


def test_an_event_in_a_later_observation_period_is_not_seen(omop, rows, refusal):
    (omop / "death.csv").unlink()
    assert rows(read_cohort(omop, origin_codes=10, outcome_codes=20).outcomes)[1] == (2, 20, 0)
    assert "cohort.export_date" in refusal(read_cohort, omop, observation_periods=False)


def test_a_period_that_is_still_open_ends_with_the_export(omop, write, rows):
    header = "person_id,observation_period_start_date,observation_period_end_date"
    write(f"{header}\n1,2015-01-01,9999-12-31", "observation_period.csv")
    assert rows(read_cohort(omop).outcomes) == [(1, 517, 0)]


def test_prediction_keeps_the_question_without_the_vocabulary(omop, refusal):
    reading = read_cohort(omop, origin_codes=10, outcome_codes=20).reading
    (omop / "concept_ancestor.csv").unlink()
    records, points = read_queries(omop, 15, reading)
    assert points.given_id.tolist() == [1]  # the other has died
    assert not records.code.isin(["CONDITION//20", "CONDITION//21"]).any()
    assert "no origin yet" in refusal(read_queries, omop, "2019-01-01", reading)


def test_synthea(write, rows):
    write(
        "Id,BIRTHDATE,DEATHDATE,SSN,GENDER\na,1960-01-01,2020-01-11,999,F\nb,1990-01-01,,999,M",
        "patients.csv",
    )
    write("START,STOP,PATIENT,CODE,DESCRIPTION\n2020-01-01,2020-01-09,a,7,Cough", "conditions.csv")
    write(
        """
        START,PATIENT,CODE
        2020-01-01T00:00:00Z,a,1
        2020-01-15T00:00:00Z,a,308646001
        2020-02-01T12:00:00Z,b,1
        """,
        "encounters.csv",
    )
    folder = write(
        """
        DATE,PATIENT,CODE,VALUE
        2020-01-02T00:00:00Z,a,8302-2,170.5
        2020-01-02T00:00:00Z,a,72166-2,Never smoker
        2020-01-02T00:00:00Z,a,DALY,3
        2020-01-11T00:00:00Z,a,69453-9,Cancer
        """,
        "observations.csv",
    ).parent
    cohort = read_cohort(folder)
    assert cohort.outcomes.event.tolist() == [1, 0]
    assert cohort.outcomes.time.tolist() == pytest.approx([10, 0.5], abs=1e-4)
    assert rows(cohort.records[cohort.records.subject_id == "a"].iloc[:, 1:].round(3)) == [
        (None, "age_at_origin", 60),
        (None, "gender=F", None),
        (0, "ENCOUNTER//1", None),
        (1, "CONDITION//7", None),  # a plain date is known at the end of its day
        (1, "OBSERVATION//72166-2=Never smoker", None),
        (1, "OBSERVATION//8302-2", 170.5),
    ]
    assert cohort.descriptions == {"CONDITION//7": "Cough"}


def write_meds(folder, records, shards=2):
    for shard, part in records.groupby(records.subject_id % shards):
        path = folder / "data" / f"part {shard}" / "0.parquet"
        path.parent.mkdir(parents=True)
        part.to_parquet(path, index=False)
    (folder / "metadata").mkdir()
    return folder


@pytest.fixture
def meds(frame, tmp_path):
    text = """
        subject_id,time,code
        1,,GENDER//F
        1,1960-01-01 00:00,MEDS_BIRTH
        1,2020-01-01 00:00,LAB//1
        1,2020-01-03 00:00,MEDS_DEATH//CARDIAC
        1,2020-01-03 09:00,LAB//1
        1,2020-01-03 10:00,HOSPITAL_DISCHARGE//DIED
        2,2020-01-01 00:00,LAB//1
        4,2020-06-01 00:00,LAB//1
    """
    return write_meds(tmp_path, frame(text, parse_dates=["time"]))


def test_meds(meds, rows, refusal):
    pd.DataFrame({"code": ["LAB//1", "x"], "description": ["Sodium", None]}).to_parquet(
        meds / "metadata/codes.parquet"
    )
    cohort = read_cohort(meds, window="30d")
    assert rows(cohort.outcomes) == [(1, 2, 1), (2, 30, 0), (4, 0, 0)]
    assert cohort.records.code[cohort.records.subject_id == 1].tolist() == [
        "GENDER//F",
        "age_at_origin",
        "LAB//1",
    ]
    assert cohort.descriptions == {"LAB//1": "Sodium"}
    assert "cohort.window" in refusal(read_cohort, meds)
    assert "`person`" in refusal(read_cohort, meds, format="omop")


def test_meds_splits_are_used_and_a_subject_in_two_is_refused(meds, refusal):
    path = meds / "metadata/subject_splits.parquet"
    pd.DataFrame({"subject_id": [1, 2, 4], "split": ["train", "held_out", "tuning"]}).to_parquet(path)
    train, test = split_cohort(read_cohort(meds, window="30d"), SplitRule(by="meds"))
    assert (train.outcomes.subject_id.tolist(), test.outcomes.subject_id.tolist()) == ([1, 4], [2])
    pd.DataFrame({"subject_id": [1, 1], "split": ["train", "held_out"]}).to_parquet(path)
    assert "1 subjects in two splits" in refusal(read_cohort, meds, window="30d")
    path.unlink()
    (meds / "data/again.parquet").write_bytes((meds / "data/part 1/0.parquet").read_bytes())
    assert "1 subjects appear in a second shard" in refusal(read_cohort, meds, window="30d")


def test_long_wide_and_meds_give_the_same_risks(tmp_path):
    import survflow

    rng, count = np.random.default_rng(0), 300
    frailty = rng.normal(size=count)
    days = np.ceil(rng.exponential(400 * np.exp(-frailty)))
    start = pd.Timestamp("2020-01-01")
    wide = pd.DataFrame({"subject_id": np.repeat(np.arange(count), 3), "day": np.tile([0, 20, 50], count)})
    wide = wide.assign(
        lab=np.repeat(frailty, 3).round(2) + wide.day / 100, ward=rng.choice(["a", "b"], len(wide))
    )
    wide = wide.assign(time=start + pd.to_timedelta(wide.pop("day"), "D"))
    outcomes = pd.DataFrame(
        {
            "subject_id": range(count),
            "time": start + pd.to_timedelta(days, "D"),
            "event": rng.random(count) < 0.8,
        }
    )
    keys = wide[["subject_id", "time"]]
    long = pd.concat([keys.assign(code="lab", numeric_value=wide.lab), keys.assign(code="ward=" + wide.ward)])
    meds = write_meds(tmp_path, long.sort_values(["subject_id", "time"]).astype({"numeric_value": "float32"}))
    risks = [
        survflow.fit(read_cohort(data, outcomes), landmarks=[30], horizons=[200], encoder="linear", trials=1)
        .predict(data, at=30)
        .risk
        for data in (long, wide, meds)
    ]
    assert risks[0].std() > 0.05
    np.testing.assert_array_equal(risks[1], risks[0])
    np.testing.assert_allclose(risks[2], risks[0], atol=1e-5)  # MEDS keeps values in single precision


def raw(folder, name):
    path = next(path for path in folder.iterdir() if path.name.lower().startswith(f"{name}.csv"))
    return pd.read_csv(path, dtype=str).rename(columns=str.lower)


def shipped(name):
    return yaml.safe_load((files("survflow.configs") / f"{name}.yaml").read_text())["cohort"]


def counts(cohort):
    return len(cohort.outcomes), int((cohort.outcomes.event == 1).sum())


@pytest.mark.parametrize("name", ["synthea_1k", "synthea_small"])
def test_real_synthea(real_data, name):
    folder = real_data / "exports" / name
    patients = raw(folder, "patients")
    cohort = read_cohort(folder, **shipped("synthea_death"))
    assert counts(cohort) == (len(patients), patients.deathdate.count())
    assert not any("death" in text.lower() for text in cohort.descriptions.values())


@pytest.mark.parametrize("name", ["mimic_iv_demo_omop", "omop_synthea27nj"])
def test_real_omop_deaths(real_data, name):
    folder = real_data / "exports" / name
    cohort = read_cohort(folder)
    assert set(cohort.outcomes.subject_id) == set(map(int, raw(folder, "person").person_id))
    assert set(cohort.outcomes.subject_id[cohort.outcomes.event == 1]) == set(
        map(int, raw(folder, "death").person_id)
    )


def test_real_omop_bleeds(real_data):
    folder = real_data / "exports/omop_gibleed"

    def first(table, stem, concepts):
        rows = raw(folder, table).query(f"{table.partition('_')[0]}_concept_id in @concepts")
        return pd.to_datetime(rows[f"{stem}_start_date"]).groupby(rows.person_id).min()

    origin = first("drug_exposure", "drug_exposure", ["1118084", "1124300"])
    bleed = first("condition_occurrence", "condition", ["192671"])
    assert counts(read_cohort(folder, outcome_codes=192671)) == (len(raw(folder, "person")), len(bleed))
    period = raw(folder, "observation_period").set_index("person_id").loc[origin.index]
    start, end = (pd.to_datetime(period[f"observation_period_{bound}_date"]) for bound in ("start", "end"))
    eligible = origin[((origin - start).dt.days > 365) & (origin <= end)]
    cohort = read_cohort(folder, **shipped("omop_gi_bleed"))
    assert set(cohort.outcomes.subject_id) == set(map(int, eligible.index))
    assert sorted(cohort.outcomes.time[cohort.outcomes.event == 1]) == sorted(
        (bleed - eligible).dropna().dt.days
    )


def test_real_meds(real_data):
    folder = real_data / "exports/mimic_iv_demo_meds"
    events = pd.read_parquet(folder / "data", columns=["subject_id", "time", "code"])
    died = events[events.code == "MEDS_DEATH"].set_index("subject_id").time
    assert counts(read_cohort(folder, export_date="latest")) == (events.subject_id.nunique(), len(died))
    seen = events[events.time.notna() & (events.code != "MEDS_BIRTH")].sort_values("time")
    longest_gap = seen.groupby("subject_id").time.diff().groupby(seen.subject_id).max()
    followed = int((longest_gap[died.index] <= pd.Timedelta(days=365.25)).sum())
    assert counts(read_cohort(folder, **shipped("meds_death"))) == (events.subject_id.nunique(), followed)


@pytest.mark.parametrize(
    ("name", "ids"), [("heart_start_stop", "id"), ("flchain_delayed_entry", "subject_id")]
)
def test_real_tables(real_data, name, ids):
    path = real_data / "exports" / name / "data.csv"
    table = pd.read_csv(path)
    assert counts(read_cohort(path)) == (table[ids].nunique(), table.event.sum())


def test_a_text_value_is_a_level_or_a_number_but_not_a_note(tmp_path, rows):
    records = pd.DataFrame(
        [
            (1, "SEX", None, "Female"),
            (2, "SEX", None, "FEMALE"),
            (3, "SEX", None, "Female"),
            (1, "LAB", 1.5, "high"),
            (2, "LAB", None, "2.5"),
            (3, "LAB", None, None),
            (3, "NOTE", None, "Seen at home. " * 10),
        ],
        columns=["subject_id", "code", "numeric_value", "text_value"],
    ).assign(time=pd.Timestamp("2020-01-01"))
    outcomes = pd.DataFrame({"subject_id": [1, 2, 3], "time": "2021-01-01", "event": 1})
    for data in (write_meds(tmp_path, records), records):
        assert rows(read_cohort(data, outcomes).records.drop(columns="time")) == [
            (1, "LAB", 1.5),
            (1, "SEX=Female", None),
            (2, "LAB", 2.5),
            (2, "SEX=Female", None),
            (3, "LAB", None),
            (3, "NOTE", None),
            (3, "SEX=Female", None),
        ]
