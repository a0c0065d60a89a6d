"""The code and commands of the README, the manual and the docstrings run as they are printed."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from optrank import Model, Run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(f"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL))


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path):
    (tmp_path / "page.py").write_text(blocks(page, "python"), "utf-8")
    output = run([sys.executable, "page.py"], tmp_path)
    if page.name == "README.md":
        assert output == blocks(page, "text")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("name", ["README.md", "docs/command-line.md", "docs/files.md", "docs/pictures.md"])
def test_a_pages_commands_run(name, tmp_path):
    """Installing is CI's own first step, and a plain `optrank compare` has a test of its own."""
    commands = [line for line in blocks(ROOT / name, "sh").splitlines() if not line.startswith("pip install")]
    output = run(["bash", "-ec", "\n".join(commands)], tmp_path)
    if name == "README.md":
        assert re.search(r"score,rank,predicted\n.*,1,yes\n", output)


@pytest.mark.parametrize("documented", [Model, Run])
def test_a_docstrings_example(documented):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(documented, globs={}):
        runner.run(example)
    assert (runner.failures, runner.tries > 0) == (0, True)


@pytest.mark.parametrize("name", ["rank_tumours.py", "cluster_categories.py"])
def test_an_example_runs(name, tmp_path):
    assert run([sys.executable, ROOT / "examples" / name], tmp_path)
