"""The report, in a real browser."""

import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from survflow.checks import Check
from survflow.cohort.flow import Step
from survflow.cohort.read import read_cohort
from survflow.cohort.splits import SplitRule, split_cohort
from survflow.evaluation.assess import assess
from survflow.evaluation.disclosure import masked_parts, masked_text
from survflow.evaluation.report.page import write_report
from survflow.evaluation.settings import EvaluationSettings
from survflow.training.fit import fit
from survflow.validation.result import Validation

MARKUP = "<img src=x onerror=document.title=1></td>{{ 7 * 7 }}"


@pytest.fixture(scope="module")
def open_page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_offline(path):
            """The page, and every request and complaint that it caused."""
            page, noise = browser.new_context(offline=True).new_page(), []
            page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))
            page.on("console", lambda message: noise.append(message.text))
            page.goto(path.as_uri())
            return page, noise

        yield open_offline
        browser.close()


def test_it_opens_offline_with_the_verdict_first(run, open_page, tmp_path):
    checks = Validation(checks=[Check(name="times are finite", passed=True)])
    path = write_report(
        tmp_path / "report.html", run.model, run.assessment, cohort=run.cohort, validation=checks,
        cross_validation=run.assessment.metrics, provenance={"Code version": "abc123"},
    )  # fmt: skip
    page, noise = open_page(path)
    assert noise == []
    assert page.locator("body p").first.inner_text() == run.assessment.verdict[0]
    assert page.locator("h2").all_inner_texts() == [
        "Cohort flow", "Validation", "Risk groups", "Scores", "Calibration", "Decision curves", "Subgroups",
        "Importance", "Tuning", "Audits", "Model card",
    ]  # fmt: skip
    assert page.locator("figure").count() == 3 + 3 * 4
    assert all(line.bounding_box()["width"] > 50 for line in page.locator("svg .line").all())
    c = run.assessment.metrics.query("metric == 'c_index'").iloc[0]
    assert page.locator(".ours td").first.inner_text().split() == [
        f"{c.value:.3f}",
        f"{c.low:.3f}",
        "to",
        f"{c.high:.3f}",
    ]
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400

    html = path.read_text()
    assert "abc123" in html
    assert not re.search(r"8642\d{4}|https?:|<script|\bnan\b", html)


def test_a_small_cohort_with_hostile_names_shows_them_as_text_and_masks_its_counts(open_page, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=240)
    table = pd.DataFrame({"subject_id": range(240), MARKUP: x, "duration": rng.exponential(np.exp(-x))})
    table["event"] = np.arange(240) % 3 > 0
    table["ward"] = [f"Room of Patient{i}" if i % 20 == 0 else MARKUP if i % 2 else "B" for i in range(240)]
    cohort = replace(
        read_cohort(table), flow=(Step(rule="7 subjects censored at a gap", subjects=3, records=12),)
    )
    train, test = split_cohort(cohort, SplitRule(test_share=0.3))
    model = fit(train, landmarks=[0], horizons=[0.05, 1], trials=1)
    assessment = assess(model, train, test, EvaluationSettings(subgroups=["ward"]))
    page, noise = open_page(write_report(tmp_path / "r.html", model, assessment, cohort=cohort, name=MARKUP))

    assert noise == []
    assert page.locator("img").count() == 0
    assert page.title().startswith(MARKUP)
    assert page.locator("th", has_text=MARKUP).count() >= 3  # as a feature, and as a level in each cell
    text = page.locator("body").inner_text()
    assert "Patient" not in text
    assert "<11 subjects censored at a gap\t<11\t12" in text
    assert 0 < assessment.evaluation.cells.events.min() < 11
    assert page.locator("figcaption", has_text="horizon 0.05").count() == 0
    assert page.locator("figcaption", has_text="horizon 1").count() == 3
    assert not re.search(r"(?<![\d.,<])([1-9]|10) (subjects|events|records)", text)
    rare = page.locator("tr", has_text="(rare levels)").first.locator("td").all_inner_texts()
    assert rare == ["<11", "<11", "–", "–", "–", "–"]


def test_it_is_written_even_if_nothing_could_be_scored(run, tmp_path):
    short = replace(run.test, outcomes=run.test.outcomes.assign(time=run.test.outcomes.time.clip(upper=0.5)))
    assessment = assess(run.model, run.train, short)
    html = write_report(tmp_path / "r.html", run.model, assessment, cohort=run.cohort).read_text()
    assert "could not be scored" in html
    assert "the horizon is at or past the end of follow-up" in html


def test_subtraction_cannot_undo_a_mask():
    assert masked_parts([500, 4, 30, 0]) == ["500", "<11", "withheld", "0"]
    assert masked_parts([500, 4, 3]) == ["500", "<11", "<11"]
    assert masked_text("3 of 2,005 test subjects, 10 rows, 0.5 events, horizon 3") == (
        "<11 of 2,005 test subjects, <11 rows, 0.5 events, horizon 3"
    )
