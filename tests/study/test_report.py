import csv
import json
import shutil
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from optrank.cli import main
from optrank.study import Report
from tests.study.stored import run, store

HTML = '</script><img src=x onerror="window.hit=1"><b>'
LATEX = r"_a $\frac{b$ \input{c} 5% & ~^#"
FORMULA = "=HYPERLINK(1)"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    runs = [
        run(f"{HTML}{i}", solver, seconds + i / 100, metrics={HTML: seconds}, arguments={}, reason="", setting=HTML)
        for i in range(80)
        for solver, seconds in ((HTML, 2), (LATEX, 1), (FORMULA, 9))
    ]
    runs[-1] |= {"status": "error", "objective": None, "reason": HTML}
    folder = store(tmp_path_factory.mktemp("awkward"), runs, title=HTML)
    Report(folder).write(["svg", "pdf"])
    return folder


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET.split(), "--disable-sync"])


def test_the_page_works_offline_and_names_stay_text(awkward, browser):
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((awkward / "report.html").as_uri())
    assert page.inner_text("h1") == HTML
    assert f"{LATEX} wins" in page.inner_text("#answer")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3

    def first_cells(section, column=1):
        return page.locator(f"{section} tbody td:nth-child({column})").all_inner_texts()

    assert first_cells("#ranking-1") == [LATEX, HTML, FORMULA, "virtual best"]
    for _ in range(2):
        page.click("#ranking-1 th:has-text('mean time')")
    assert first_cells("#ranking-1")[:2] == [FORMULA, HTML]

    assert page.inner_text("[role=status]") == "200 of 240"
    page.click("#more")
    assert len(first_cells("#runs")) == 240
    page.fill("input", "hyperlink optimal")
    assert page.inner_text("[role=status]") == "79 of 79"
    for _ in range(2):
        page.click("#runs th:has-text('seconds')")
    assert first_cells("#runs")[0] == f"{HTML}78"

    assert page.evaluate("window.hit") is None
    assert page.locator("b").count() == 0
    assert not errors
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_exports_keep_names_as_text(awkward):
    with (awkward / "runs.csv").open() as file:
        assert {row["solver"] for row in csv.DictReader(file)} == {HTML, LATEX, f"'{FORMULA}"}
    escaped = r"\_a \$\textbackslash{}frac\{b\$ \textbackslash{}input\{c\} 5\% \& \textasciitilde{}\textasciicircum{}\#"
    assert f"\n{escaped} & 80 of 80 & " in (awkward / "tables.tex").read_text()
    for name in ("times", "profile", "gap"):
        assert LATEX in ElementTree.parse(awkward / "figures" / f"1-{name}.svg").getroot().itertext()
        assert (awkward / "figures" / f"1-{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_command_states_its_shift_and_penalty(tmp_path):
    store(tmp_path, [run(solver="a", seconds=2), run(solver="b", status="refused", objective=None, seconds=None)])
    arguments = ["report", str(tmp_path), "--shift", "10", "--penalty", "2"]
    printed = CliRunner().invoke(main, arguments).stdout
    assert "shifted by 10 s, and an unsolved run counts as 2 times its time limit" in " ".join(printed.split())
    (ranking,) = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["rankings"]
    assert [row["time"] for row in ranking["contenders"]] == pytest.approx([2, 20])
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("status", ["error", "infeasible", "refused"])
def test_a_study_without_any_solution_has_a_report(tmp_path, status):
    seconds = None if status == "refused" else 0.0 if status == "error" else 1
    runs = [run(name, solver, seconds, None, status=status, trace=[]) for name in "ab" for solver in "st"]
    page = Report(store(tmp_path, runs)).write().read_text()
    assert ("solved 2 of 2" if status == "infeasible" else "No run found a solution") in page
