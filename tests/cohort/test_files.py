import gzip

import numpy as np
import pandas as pd
import pytest

from survflow.cohort.cells import read_numbers
from survflow.cohort.files import open_table
from survflow.cohort.ids import read_ids
from survflow.cohort.read import read_cohort
from survflow.cohort.settings import DataSettings
from survflow.cohort.tables import write_table

CLEAN = pd.DataFrame(
    {
        "subject_id": [1, 2, 3],
        "duration": [1.5, 20.25, 3.0],
        "event": [1, 0, 1],
        "cells": [1250.0, np.nan, 980.0],
        "town": ["Zürich", "New York", "Zürich"],
    }
)
TEXT = CLEAN.to_csv(index=False)

SAVED = {
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "thousands points": CLEAN.to_csv(index=False, sep=";", decimal=",").replace("1250,0", "1.250"),
    "thousands commas": TEXT.replace("1250.0", '"1,250"'),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "byte-order mark": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "title": "Export of 3 May, ward 2\n\n" + TEXT,
    "padded title": "Export,,,,\n,,,,\n" + TEXT,
    "group names": "Who,Outcome,Outcome,Baseline,Baseline\n" + TEXT,
    "empty rows": TEXT.replace("\n2,", "\n\n,,,,\n  \n2,") + "\n\n",
    "names": TEXT.replace("subject_id,duration,event", " Subject ID,DURATION , Event"),
    "NA": CLEAN.to_csv(index=False, na_rep="NA"),
    "true and false": CLEAN.assign(event=["TRUE", "false", "True"]).to_csv(index=False),
    "yes and no": CLEAN.assign(event=["Yes", "no", "YES"]).to_csv(index=False),
    "row index": CLEAN.to_csv(),
    "ids as floats": CLEAN.astype({"subject_id": float}).to_csv(index=False),
    "spaces": TEXT.replace(",", ", ").replace("New York", "New\u00a0York"),
}


def assert_clean(cohort):
    clean = read_cohort(CLEAN)
    pd.testing.assert_frame_equal(cohort.records, clean.records)
    pd.testing.assert_frame_equal(cohort.outcomes, clean.outcomes)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, way):
    path = tmp_path / "data.csv"
    path.write_bytes(SAVED[way].encode())
    assert_clean(read_cohort(path))
    assert path.read_bytes() == SAVED[way].encode()


def test_the_kind_of_file_is_told_from_its_contents(tmp_path):
    (tmp_path / "a").write_bytes(gzip.compress(TEXT.encode()))
    CLEAN.to_parquet(tmp_path / "b")
    CLEAN.set_index("subject_id").to_parquet(tmp_path / "c")
    (tmp_path / "d").mkdir()
    for number, part in enumerate((CLEAN[:1], CLEAN[1:])):
        part.to_parquet(tmp_path / "d" / f"{number}.parquet", index=False)
    for name in "abcd":
        assert_clean(read_cohort(tmp_path / name))


def test_a_spreadsheet_is_read_from_the_sheet_that_has_the_subjects(tmp_path, refusal):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["about"]}).to_excel(book, sheet_name="notes")
        CLEAN.to_excel(book, sheet_name="cohort", index=False, startrow=2, startcol=1)
        book.sheets["cohort"]["A1"] = "A title"
    assert_clean(read_cohort(path))
    with pd.ExcelWriter(path, mode="a") as book:
        CLEAN.assign(duration=[1, -1, 1]).to_excel(book, sheet_name="draft", index=False)
    assert "cohort.sheet" in refusal(read_cohort, path)
    assert_clean(read_cohort(path, sheet="cohort"))
    assert "`duration`, row 3" in refusal(read_cohort, path, sheet="draft")


def test_rows_are_numbered_as_an_editor_shows_them(write, refusal):
    assert "row 7" in refusal(read_cohort, write("Title\n\nid,duration,event\n1,1,1\n\n \n2,-1,0"))


def test_another_encoding_is_a_setting(tmp_path, refusal):
    path = tmp_path / "data.csv"
    path.write_bytes(TEXT.encode("cp1252"))
    assert "cohort.encoding" in refusal(read_cohort, path)
    assert_clean(read_cohort(path, encoding="cp1252"))


DAMAGED = {
    "no bytes": (b"", "empty"),
    "a header alone": (b"subject_id,duration,event\n", "empty"),
    "a cut row": (TEXT[: TEXT.rindex(",980")].encode(), "row 4: 3 cells under a header of 5"),
    "an open quote": (TEXT.replace("New York", '"New York').encode(), "row 3: a quote is never closed"),
    "a cut archive": (gzip.compress(TEXT.encode())[:-20], "cut short"),
    "cut Parquet": (CLEAN.to_parquet()[:-20], "cut short"),
    "a cut spreadsheet": (b"PK\x03\x04 and no more", "cut short"),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_file_is_refused_by_name(tmp_path, refusal, damage):
    path = tmp_path / "data"
    path.write_bytes(DAMAGED[damage][0])
    message = refusal(read_cohort, path)
    assert str(path) in message
    assert DAMAGED[damage][1] in message


def test_a_wrong_path_or_folder_is_refused(tmp_path, refusal):
    assert "does not exist" in refusal(read_cohort, tmp_path / "absent.csv")
    assert "no known format" in refusal(read_cohort, tmp_path)
    CLEAN.to_parquet(tmp_path / "records.parquet")
    CLEAN.iloc[:, :3].to_parquet(tmp_path / "outcomes.parquet")
    assert "one table" in refusal(read_cohort, tmp_path)


def test_a_number_that_could_be_thousands_needs_the_setting(write, refusal):
    path = write("id;duration;event;x\n1;5;1;1,234")
    assert "cohort.decimal" in refusal(read_cohort, path)
    assert [read_cohort(path, decimal=mark).records.numeric_value[0] for mark in ",."] == [1.234, 1234]


def dated(write, *times, **options):
    data = write("id;time;code\n" + "".join(f"1;{time};{i}\n" for i, time in enumerate(times)))
    return read_cohort(data, pd.DataFrame({"id": [1], "time": ["2030-01-01"], "event": [1]}), **options)


@pytest.mark.parametrize(
    "times",
    [
        ("2021-04-03", "2021-04-13"),
        ("2021/4/3", "2021/4/13"),
        ("03/04/2021", "13/04/2021"),
        ("4/3/2021", "4/13/2021"),
        ("03.04.2021 00:00", "13.04.2021 00:00"),
        ("3 Apr 2021", "April 13, 2021"),
        ("03APR2021:00:00:00", "13APR2021:00:00:00"),
        ("20210403", "20210413"),
        ("2021-04-03T02:00:00+02:00", "2021-04-12T19:00:00-05:00"),
        ("2021-04-03T00:00:00Z", "2021-04-13 00:00:00"),
        ("4/3/2021 12:00 AM", "4/13/2021 12:00 AM"),
    ],
)
def test_spellings_of_dates(write, times):
    cohort = dated(write, *times)
    assert cohort.origins[1] == pd.Timestamp("2021-04-03")
    assert cohort.records.time.tolist() == [0, 10]


def test_doubtful_dates_are_refused(write, refusal):
    assert "cohort.day_first" in refusal(dated, write, "03/04/2021")
    assert [dated(write, "03/04/2021", day_first=first).origins[1].month for first in (True, False)] == [4, 3]
    assert "row 3: not a valid date" in refusal(dated, write, "13/04/2021", "04/13/2021")
    assert "row 3: not a valid date" in refusal(dated, write, "2021-01-01", "2021-02-30")
    assert "row 4: not a valid date" in refusal(dated, write, "2021-01-01", "2021-01-02", "17")
    assert "row 3: not a valid date" in refusal(dated, write, "2021-01-01", "2021-01-02 10:00 EST")
    assert "two digits" in refusal(dated, write, "13/04/21")


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
@pytest.mark.parametrize("ids", [["007", "=1+1", "-5", "@a"], [1, 2, -3, 2**62 + 1]])
def test_a_written_table_reads_back(tmp_path, name, ids):
    table = pd.DataFrame(
        {"subject_id": ids, "cause": 1, "risk": [0.1, 1 / 3, np.nan, -1e-9], "metric": "auc"}
    )
    write_table(table, tmp_path / name)
    written = open_table(tmp_path / name, DataSettings())
    subject, distinct = read_ids(written, "subject_id")
    assert written.columns == list(table)
    assert distinct[subject].tolist() == ids
    np.testing.assert_array_equal(read_numbers(written, "risk"), table.risk)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_written_text_cannot_run_as_a_formula(tmp_path, refusal):
    cells = ["=cmd()", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " =1"]
    write_table(pd.DataFrame({"=name": cells, "level": pd.Categorical(cells)}), tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", header=None)
    assert written[0].tolist() == [f"'{cell}" for cell in ("=name", *cells)]
    assert written[1].tolist()[1:] == written[0].tolist()[1:]
    assert ".parquet" in refusal(write_table, written, tmp_path / "out.docx")


def test_one_workbook_may_hold_both_visits_and_outcomes(tmp_path):
    path, visits = tmp_path / "book.xlsx", CLEAN[["subject_id", "cells"]].assign(time=0)
    with pd.ExcelWriter(path) as book:
        visits.to_excel(book, sheet_name="visits", index=False)
        CLEAN.iloc[:, :3].to_excel(book, sheet_name="deaths", index=False)
    assert read_cohort(path, path, sheet="visits").fingerprint() == read_cohort(visits, CLEAN).fingerprint()
