"""The README's commands, with the bundled samples as the reader's files and a tiny backbone."""

import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import readability_lightning as rl
from readability_lightning.data.tables import locate

ROOT = Path(__file__).parents[1]
PROGRAM = "readability-lightning"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)


def commands(script):
    """The program's arguments in a script, and in the make targets that it names."""
    for line in script.replace("\\\n", " ").splitlines():
        program, *args = shlex.split(line, comments=True) or [""]
        if program == PROGRAM:
            yield args
        elif program == "make":
            dry = ["make", "--dry-run", "--silent", "--old-file=.venv/.ready", f"RL={PROGRAM}", *args]
            yield from commands(subprocess.check_output(dry, cwd=ROOT, text=True))


def test_the_readmes_commands_run(backbone, cli, tmp_path, in_process, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("train.csv", "new.csv"):
        table = pd.read_csv(locate(f"sample:readability/{name}"))
        table.rename(columns={"excerpt": "essay", "text": "essay", "target": "grade"}).to_csv(name, index=False)
    Path("draft.txt").write_text("The cat sat. Notwithstanding that, it prevaricated.")
    small = [f"--model.backbone={backbone()}", "--model.frozen_layers=1", "--model.lr=3e-3", "--data.folds=2"]
    small += ["--trainer.max_epochs=1", "--trainer.accelerator=cpu"]

    Path("candidates.yaml").write_text("candidates: [{method: features}, {method: probe}]")
    added = {"fit": small, "cv": small, "auto": [*small, "--candidates=candidates.yaml"]}

    printed = [cli(*args, *added.get(args[0], [])).out for args in commands("".join(blocks("sh")))]
    assert len(printed) >= 10
    scores = pd.read_csv("scores.csv")
    assert rl.load("model").predict("new.csv")["score"].tolist() == pytest.approx(scores["score"].tolist(), abs=0.05)
    assert "prevaricated" in Path("draft.html").read_text()
    assert f"{rl.Run.open('runs/a').metrics['rmse']:.4f}" in Path("report.html").read_text()
    # The output that the README quotes still has the program's wording.
    words = set(re.findall("[a-z]+", "".join(printed) + Path("scores.csv").read_text()))
    shown = [line for line in "".join(blocks("console")).splitlines() if not line.startswith("$")]
    assert set(re.findall("[a-z]+", " ".join(shown))) <= words


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_every_link_in_the_manual_leads_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.is_file(), file
        if section:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
