"""The internal command `student`, which trains one phase of one fold's student."""

from pathlib import Path

from safetensors.torch import load_model

from readability_lightning.data.folds import Fold
from readability_lightning.runs.folder import FoldFolder, Run
from readability_lightning.training.fold import assemble, train_fold
from readability_lightning.workflows import launch
from readability_lightning.workflows.configs import option_value
from readability_lightning.workflows.lessons import read_lesson
from readability_lightning.workflows.plan import Plan


def pool_phase(run: Run, fold: Fold) -> FoldFolder:
    return FoldFolder(run.path / f"fold-{fold}-pool")


def student_command(args: list[str]) -> None:
    """Every DDP rank runs this.

    `distill` trains on soft labels. `pool` does so without validation, and `gold` goes on from its weights.
    """
    run = Run(Path(option_value(args, "--out") or ""))
    plan = Plan.parse("student", args, lambda parser: parser.add_argument("--phase", type=str), like=run)
    fold, phase = plan.cli.data_settings.fold, plan.cli.config.phase
    lesson = None if phase == "gold" else read_lesson(run, fold)
    if lesson:
        plan.cli.settle_epochs(len(lesson[0].documents()))
    module, datamodule = assemble(plan.cli, plan.task, plan.data, plan.split, fold, lesson)
    if phase == "pool":
        datamodule.evaluation = []
    elif phase == "gold":
        load_model(module.network, pool_phase(run, fold).model / "model.safetensors")
    folder = pool_phase(run, fold) if phase == "pool" else run.fold(fold)
    train_fold(plan.cli, module, datamodule, plan.ids, folder, launch.slot() or 0)
