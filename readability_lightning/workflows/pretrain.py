"""`pretrain`."""

import hashlib
import json
from itertools import compress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from jsonargparse.typing import OpenUnitInterval
from lightning.pytorch import Trainer

from readability_lightning.core.corpus import Corpus, text_hash
from readability_lightning.core.errors import UserError, require
from readability_lightning.core.task import Task
from readability_lightning.data.folds import held_out_texts
from readability_lightning.data.labelled import training_table
from readability_lightning.data.tables import PathLike, Source, locate
from readability_lightning.nn import pretrained
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.claim import check_usable, claim, free_settings, run_lock
from readability_lightning.runs.folder import FoldFolder, Run
from readability_lightning.runs.indexes import resembling, resembling_rows
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.fold import train
from readability_lightning.training.pretraining import MaskedData, TaggerModule, build_tagger, pieces
from readability_lightning.workflows import launch
from readability_lightning.workflows.configs import Configs, Settings, arguments
from readability_lightning.workflows.finish import seal
from readability_lightning.workflows.plan import parse_settings

Objective = Literal["tokens", "spans", "types"]

MASKING = {"tokens": (0.15, (1, 1)), "spans": (0.4, (3, 15))}
"""The share of the tokens to hide, and the shortest and longest run of them."""


def pretrain(
    config: Configs,
    data: Source | None = None,
    *,
    out: PathLike,
    objective: Objective = "tokens",
    overrides: Settings | None = None,
) -> Path:
    """Go on pre-training the config's backbone in a child process. `out` then serves as `model.backbone`.

    Args:
        config: A task's recipe, for the backbone, rates and epochs.
        data: A table or a folder of texts; for `types`, a table of typed spans. No label is read.
        out: The folder to write or continue.
        objective: Predict masked `tokens` or masked `spans`, or tag each token with its span's `types`.
        overrides: Settings by dotted name.
    """
    return pretrain_in_child(arguments(config, overrides, data=data, out=out, objective=objective))


def pretrain_in_child(args: list[str]) -> Path:
    job = _Job(args)
    if not job.run.finished:
        launch.launch({"Pre-training": ["pretrain", *args]})
    return job.run.path


def pretrain_command(args: list[str]) -> Run | None:
    """Every DDP rank runs this. Only the first gets the folder."""
    job = _Job(args)
    first_rank = job.cli.bare_trainer.is_global_zero
    if not job.folder.finished:
        job.train()
    if not first_rank:
        return None
    with run_lock(job.run):
        if not job.run.finished:
            for file in job.folder.model.iterdir():
                file.replace(job.run.path / file.name)
            seal(job.run)
            job.folder.model.rmdir()
    return job.run


def _options(parser: Any) -> None:
    parser.add_argument(
        "--objective",
        type=Objective,
        default="tokens",
        help="Predict masked tokens, or masked spans of 3 to 15 tokens, or tag spans by type.",
    )
    parser.add_argument("--masked_share", type=OpenUnitInterval, help="By default 0.15 for tokens and 0.4 for spans.")


def _read(task: Task, cli: TrainingCLI) -> Corpus | list[str]:
    settings = cli.data_settings
    require(
        not settings.holdout,
        "`pretrain` makes no split. To leave out a run's hold-out, name its folds.csv with --data.folds_file, "
        "in place of --data.holdout.",
    )
    table = training_table(task, settings)
    held = held_out_texts(settings.folds_file) if settings.folds_file else set()
    home = locate(settings.folds_file or "").parent
    if cli.config.objective in MASKING:
        read = task.read_texts(table, settings)
        texts = list(dict.fromkeys(text for text, written in read if text and text_hash(written) not in held))
        texts = list(compress(texts, ~resembling(texts, held, home)))
        require(texts, f"{table.name} holds no text to train on.")
        return texts
    require(cli.config.masked_share is None, "--objective types masks nothing. Leave out --masked_share.")
    corpus = task.read(table, settings, labelled=False)
    corpus = corpus.take(~resembling_rows(corpus, held, home))
    require(len(corpus), f"{table.name} holds no text to train on.")
    if len(broken := corpus.units[~corpus.usable]):  # their tokens would be taught as outside any span
        raise UserError(
            f"{corpus.source}, line {broken.index[0]}: {broken['problem'].iloc[0]} ({len(broken)} of {len(corpus)} "
            "rows cannot be used).\nCorrect or remove them."
        )
    return corpus


class _Job:
    """Settings and data, checked against the folder."""

    def __init__(self, args: list[str]) -> None:
        self.task, self.cli, self.run = parse_settings("pretrain", args, _options)
        self.data, self.folder = _read(self.task, self.cli), FoldFolder(self.run.path / "pretraining")
        data, window = self.data, self.cli.config.model.window
        texts = [data.texts[document] for document in data.documents()] if isinstance(data, Corpus) else data
        self.cli.settle_epochs(sum(1 + len(text) // (4 * window) for text in texts))  # each window is an example
        check_usable(self.run)
        if self.run.started:
            self._claim()

    def _claim(self) -> None:
        content = self.data.fingerprint() if isinstance(self.data, Corpus) else self.data
        plan = {"kind": "backbone", "task": self.task.name, "models": [], "parents": []}
        plan |= {"data_hash": hashlib.sha256(json.dumps(content).encode()).hexdigest()}
        stage = {key: self.cli.config[key] for key in ("objective", "masked_share")}
        claim(self.run, {**plan, "stage": stage}, self.cli.resolved(), free_settings(self.task))

    def train(self) -> None:
        cli, source = self.cli, self.cli.model_settings.backbone
        pretrained.load_config(source, None)  # the clearest error for a wrong name
        tokenizer = pretrained.load_tokenizer(source)
        if isinstance(self.data, Corpus):
            documents = self.task.tag(self.data, tokenizer)
            network, model = build_tagger(cli, tokenizer, 1 + int(np.max([tags.max() for _, tags in documents])))
            data = DataModule(
                cli.data_settings, network, pieces(network, documents), [], None, cli.config.seed_everything
            )
        else:
            network, model = build_tagger(cli, tokenizer, None)
            examples = pieces(network, [(tokens, tokens) for tokens in tokenizer.encode(self.data)])
            rate, spans = MASKING[cli.config.objective]
            data = MaskedData(cli, network, examples, cli.config.masked_share or rate, spans)

        def save(trainer: Trainer) -> dict[str, Any]:
            with replacing(self.folder.model) as draft:
                pretrained.save_backbone(model, source, draft)
            return {}

        self._claim()
        train(cli, TaggerModule(network).train(), data, self.folder, save)
