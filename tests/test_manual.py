"""The commands of the README and the walkthroughs, on the bundled samples and a tiny backbone."""

import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import uvicorn

import readability_lightning as rl
from readability_lightning.data.tables import locate

ROOT = Path(__file__).parents[1]
PROGRAM = "readability-lightning"


def commands(script):
    """The program's arguments in a script, each with the lines that stand under it."""
    found = []
    for line in script.replace("\\\n", " ").splitlines():
        if line.removeprefix("$ ").startswith(f"{PROGRAM} "):
            found.append((shlex.split(line.removeprefix("$ "), comments=True)[1:], []))
        elif found:
            found[-1][1].append(line)
    return found


@pytest.fixture
def run(backbone, cli, tmp_path, in_process, monkeypatch):
    """Runs a command with small settings. A server is built and bound, and then returns at once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: signal.SIG_DFL)
    Path("candidates.yaml").write_text("candidates: [{method: features}, {method: probe}]")
    small = [f"--model.backbone={backbone()}", "--data.folds=2", "--trainer.accelerator=cpu"]
    brief = [*small, "--model.frozen_layers=1", "--trainer.max_steps=2", "--trainer.limit_val_batches=1"]
    brief += ["--trainer.precision=32-true"]  # bf16 is very slow on most CPUs
    added = {"auto": [*small, "--candidates=candidates.yaml"], "serve": ["--port=0"]}
    added |= dict.fromkeys(["fit", "cv", "pipeline"], brief)
    return lambda args: "".join(cli(*args, *added.get(args[0], [])))


def follow(page, run):
    """Runs a page's commands. The output that it quotes must still have the program's wording."""
    blocks = re.findall(r"^```(sh|console)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    steps = [(args, lines if language == "console" else []) for language, s in blocks for args, lines in commands(s)]
    for args, lines in steps:
        words = set(re.findall("[a-z]+", run(args)))
        assert set(re.findall("[a-z]+", " ".join(lines))) <= words | {"s", "min"}, args
    return [args[0] for args, _ in steps]


def test_the_readme(run):
    assert follow("README.md", run) == ["auto", "serve"]


def test_the_editor(run):
    follow("docs/walkthroughs/editor.md", run)
    first, second = rl.score("runs/ease", ["sample:readability/drafts"])["score"]
    assert first < second


def test_the_researcher(run):
    follow("docs/walkthroughs/researcher.md", run)
    assert all(words in Path("report.html").read_text() for words in ("Language", "second rater", "length alone"))
    assert rl.score("runs/rubric", ["sample:rubric/new.csv"])["Language"].is_monotonic_decreasing


def test_the_kaggler(run):
    (data := Path("data/commonlit")).mkdir(parents=True)  # so that `download` has nothing to fetch
    pd.read_csv(locate("sample:readability/train.csv"))[:16].to_csv(data / "train.csv", index=False)
    shutil.copy(locate("sample:readability/new.csv"), data / "test.csv")
    follow("docs/walkthroughs/kaggler.md", run)
    assert pd.read_csv("submission.csv").equals(pd.read_csv("runs/commonlit/submission.csv"))


def test_make_demo_ends_with_a_raw_essay_split_and_rated(run):
    dry = ["make", "--dry-run", "--silent", "--old-file=.venv/.ready", f"RL={PROGRAM}", "demo"]
    *_, last = [run(args) for args, _ in commands(subprocess.check_output(dry, cwd=ROOT, text=True))]
    assert all(words in last for words in ("discourse_type", "Effective", "bottle"))


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.name)
def test_every_link_in_the_manual_leads_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.is_file(), file
        if section:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
