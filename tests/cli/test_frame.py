"""What holds for every command."""

import os
import re
import signal
from pathlib import Path

import pytest

from optrank import __version__
from optrank.cli import COMMANDS


@pytest.mark.parametrize(
    "command", ["", *COMMANDS, *(f"plot {kind}" for kind in ["scores", "clustering", "curves", "groups", "progress"])]
)
def test_help_has_examples(optrank, command):
    assert re.search(rf"Examples?:\n\s+optrank {command}", optrank(f"{command} --help").stdout)


def test_version(optrank):
    assert optrank("--version").stdout == f"optrank {__version__}\n"


def test_help_imports_nothing_heavy(process):
    output, imports = process("-X importtime -m optrank --help").communicate()
    assert b"predict" in output
    assert not re.search(rb"\| +(numpy|scipy|pandas|sklearn|rich|pyarrow)\b", imports)


@pytest.mark.parametrize("model", ["ranker.json", "clsvm.json"])
def test_predict_does_without_scikit_learn(process, model):
    output, imports = process(f"-X importtime -m optrank predict {model} new.csv").communicate()
    assert output.count(b"\n") == 151
    assert not re.search(rb"\| +sklearn\b", imports)


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        ("fitt", 2, "Did you mean 'fit'"),
        ("fit ranker absent.csv --target bought --out ranker.json", 2, "does not exist"),
        ("fit ranker leads.csv --target bougth --out ranker.json", 1, "Did you mean 'bought'"),
        ("fit ranker leads.csv --target city --out ranker.json", 1, "needs two labels"),
        ("fit ranker leads.csv --target bought --out leads.csv", 2, "is an input"),
        ("fit ranker leads.csv --target bought --out no/model.json", 2, "folder"),
        ("fit ranker leads.csv --target bought --out ranker.json --set gama=1", 2, "Did you mean 'gamma'"),
        ("fit ranker leads.csv --target bought --out ranker.json --set C=-1", 2, "positive"),
        ("fit ranker leads.csv --target bought --out ranker.json --set C", 2, "NAME=VALUE"),
        ("fit clsvm leads.csv --target bought --out clsvm.json --solver nope", 2, "Unknown solver"),
        ("fit clsvm leads.csv --target bought --out clsvm.json --set strategy=cl --solver clarabel", 4, "clarabel"),
        ("fit ranker clsvm.json --target bought --out ranker.json", 1, "clsvm.json"),
        ("predict leads.csv new.csv --out ranker.json", 1, "not a saved model"),
        ("predict ranker.json new.csv --separator ; --out leads.csv", 1, "needs the columns"),
        ("solve leads.csv --out ranker.json", 2, "mps"),
        ("plot groups ranker.json --out g.png", 2, "Only a fitted CLSVM"),
        ("plot groups clsvm.json --out leads.csv", 2, "picture format"),
        ("plot progress leads.csv --out g.png", 1, "not a saved model"),
        ("plot scores leads.csv --target bought --columns city --out g.png", 2, "two different columns"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(optrank, command, code, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in optrank(command, code).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_quiet_when_piped_into_head(process):
    with process("-m optrank sample --rows 20000") as child:
        assert child.stdout.readline().startswith(b"lead_id")
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_old_model(optrank, process):
    Path("many.csv").write_bytes(optrank("sample --rows 600").stdout_bytes)
    before = Path("clsvm.json").read_bytes()
    screen, terminal = os.openpty()
    command = "-m optrank fit clsvm many.csv --target bought --set strategy=clm --set n_clusters=3 --out clsvm.json"
    with process(command, stderr=terminal, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
        os.close(terminal)
        shown = b""
        while b"bound" not in shown:
            shown += os.read(screen, 4096)
        child.send_signal(signal.SIGINT)
        while b"Interrupted" not in shown:
            shown += os.read(screen, 4096)
        assert child.wait() == 130
    os.close(screen)
    assert b"Traceback" not in shown
    assert Path("clsvm.json").read_bytes() == before
