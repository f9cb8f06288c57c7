"""The code in the README and the docs runs, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import crowdstan as cs
from crowdstan._apps.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
WITHOUT_CODE = {
    "CONTRIBUTING",
    "api",
    "architecture",
    "benchmarks",
    "limits",
    "serving",
    "upgrading",
}
# The tutorials that write results, with the sheets that their readers fill in.
WRITING = {
    "paid-crowd": ["audit.csv", "delivery-*/review.csv"],
    "llm-judges": ["judges-audit.csv"],
    "rank-systems": [],
}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run(page):
    names, ran, text = {}, 0, page.read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    assert 2 * len(blocks) == text.count("```")  # None is indented, or lacks its language.
    for language, code in blocks:
        assert language in ("python", "sh", "text", "math")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            ran += 1
        for line in re.findall(r"^crowdstan .*", code * (language == "sh"), re.M):
            assert main(shlex.split(line, comments=True)[1:]) == 0
            ran += 1
    return ran


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.filterwarnings("error::crowdstan.ConvergenceWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if p.stem not in WRITING], ids=lambda p: p.name)
def test_code_runs(page, folder):
    assert bool(run(page)) == (page.stem not in WITHOUT_CODE)


@pytest.mark.filterwarnings("error::crowdstan.ConvergenceWarning")
@pytest.mark.parametrize("name", WRITING)
def test_a_tutorial_runs_twice_and_keeps_what_its_reader_filled_in(name, folder):
    page = ROOT / "docs" / f"{name}.md"
    assert run(page)
    sheets = {path: pd.read_csv(path, dtype=str) for p in WRITING[name] for path in folder.glob(p)}
    assert len(sheets) == len(WRITING[name])
    for path, sheet in sheets.items():
        sheet.assign(note="Looked at twice").to_csv(path, index=False)
    filled = {path: path.read_bytes() for path in sheets}
    assert run(page)
    assert {path: path.read_bytes() for path in sheets} == filled


@every_page
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^   (\w+)$", (ROOT / "docs/site/reference.rst").read_text(), re.M)
    assert sorted(listed) == sorted(set(cs.__all__) - {"__version__"})


def test_the_citation_and_the_upgrading_page_have_the_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == cs.__version__
    assert f"## To {cs.__version__}\n" in (ROOT / "docs/upgrading.md").read_text()
