"""The README's and the model page's examples run as they are printed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import survflow
from survflow.synthetic.simulate import simulate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
def test_the_readme_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SURVFLOW_HOME", raising=False)
    lines = [shlex.split(line, comments=True) for line in "".join(blocks("README.md", "sh")).splitlines()]
    for words in lines:
        if words[0] == "survflow" and words[1] != "ui":  # which serves until it is stopped
            subprocess.run([sys.executable, "-m", *words], check=True)
    assert (tmp_path / "risks.csv").stat().st_size > 10_000
    names = {}
    exec("".join(blocks("README.md", "python")), names)
    assert names["risks"].risk.between(0, 1).all()


@pytest.mark.slow
def test_the_model_page_runs():
    cohort = simulate(subjects=200, irrelevant_codes=5, truth_subjects=0).cohort
    names = {"survflow": survflow, "cohort": cohort}
    exec("".join(blocks("docs/models.md", "python")), names)
    assert len(names["model"].hazard_ratios())
    assert names["logits"].grad.abs().sum() > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}
