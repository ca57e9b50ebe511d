"""Pre-training a backbone on unlabelled texts, or on typed spans."""

import hashlib
import json
from dataclasses import replace
from functools import partial
from itertools import compress

from readability_lightning.core.corpus import Corpus, text_hash
from readability_lightning.core.errors import UserError, require
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.training_settings import Objective
from readability_lightning.data.folds import held_out_texts
from readability_lightning.data.labelled import training_table
from readability_lightning.data.tables import locate
from readability_lightning.jobs import launch
from readability_lightning.kinds.backbone import BackboneKind
from readability_lightning.runs.building import Plan, building
from readability_lightning.runs.folder import FoldFolder, Run
from readability_lightning.runs.indexes import resembling, resembling_rows
from readability_lightning.runs.manifest import Manifest
from readability_lightning.runs.warm_start import WHERE
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.pretraining import MASKING, PretrainingJob
from readability_lightning.training.trainer import bare_trainer


def read(recipe: Recipe, objective: Objective) -> Corpus | list[str]:
    """The texts to mask, or the typed spans to tag, without those that the recipe's folds file holds out."""
    task, settings = recipe.task, recipe.data
    require(
        not settings.holdout,
        "`pretrain` makes no split. To leave out a run's hold-out, name its folds.csv with --data.folds_file, "
        "in place of --data.holdout.",
    )
    table = training_table(task, settings)
    held = held_out_texts(settings.folds_file) if settings.folds_file else set()
    home = locate(settings.folds_file or "").parent
    if objective in MASKING:
        pairs = task.read_texts(table, settings)
        texts = list(dict.fromkeys(text for text, written in pairs if text and text_hash(written) not in held))
        texts = list(compress(texts, ~resembling(texts, held, home)))
        require(texts, f"{table.name} holds no text to train on.")
        return texts
    corpus = task.read(table, settings, labelled=False)
    corpus = corpus.take(~resembling_rows(corpus, held, home))
    require(len(corpus), f"{table.name} holds no text to train on.")
    if len(broken := corpus.units[~corpus.usable]):  # their tokens would be taught as outside any span
        raise UserError(
            f"{corpus.source}, line {broken.index[0]}: {broken['problem'].iloc[0]} ({len(broken)} of {len(corpus)} "
            "rows cannot be used).\nCorrect or remove them."
        )
    return corpus


def train(
    recipe: Recipe, data: Corpus | list[str], out: Run, objective: Objective, masked_share: float | None = None
) -> Run:
    """Pre-train in a child process."""
    job, plan = _prepare(recipe, data, out, objective, masked_share)
    with building(plan, shared=True):
        if not job.folder.finished:
            launch.launch({"Pre-training": job}, out.unfinished)
    return out


def train_here(
    recipe: Recipe, data: Corpus | list[str], out: Run, objective: Objective, masked_share: float | None
) -> Run | None:
    """Pre-train in this process. Every DDP rank calls this, and only the first gets the run."""
    first_rank = bare_trainer(recipe.trainer).is_global_zero
    job, plan = _prepare(recipe, data, out, objective, masked_share)
    with building(plan, shared=True, seals=first_rank):
        if not job.folder.finished:
            job()
    return out if first_rank else None


def _prepare(
    recipe: Recipe, data: Corpus | list[str], out: Run, objective: Objective, masked_share: float | None
) -> tuple[PretrainingJob, Plan]:
    require(recipe.model.layers is None, "`pretrain` writes a whole backbone. Leave out --model.layers.")
    require(not recipe.model.start_from, WHERE)
    job = PretrainingJob(recipe, data, objective, masked_share, FoldFolder(out.path / "pretraining"))
    job = replace(job, recipe=pin_backbone_and_epochs(recipe, out, job.window_count))
    content = data.fingerprint() if isinstance(data, Corpus) else data
    manifest = Manifest(
        kind=BackboneKind.name,
        task=recipe.task.name,
        models=[],
        parents=[],
        stage={"objective": objective, "masked_share": masked_share},
        data_hash=hashlib.sha256(json.dumps(content).encode()).hexdigest(),
    )
    plan = Plan(out, recipe.task, manifest, job.recipe.to_config(), conclude=partial(_move_model_up, job.folder, out))
    if not out.started:
        job.check()
    return job, plan


def _move_model_up(trained: FoldFolder, out: Run, manifest: Manifest) -> Manifest:
    """transformers loads a model from the top of a folder."""
    if trained.model.exists():  # an earlier attempt may have been stopped after moving it
        for file in trained.model.iterdir():
            file.replace(out.path / file.name)
        trained.model.rmdir()
    return manifest
