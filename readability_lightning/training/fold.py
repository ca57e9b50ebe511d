"""Training one fold, from pretrained weights to a finished fold folder."""

import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import Trainer, seed_everything
from safetensors.torch import load_model

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.model_spec import BaseSpec, ModelSpec
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.tokenizer import Tokenizer
from readability_lightning.data.folds import HOLDOUT, Fold, training_rows, validation_rows
from readability_lightning.nn import pretrained
from readability_lightning.nn.network import Network, load_network, save_network
from readability_lightning.runs.atomic import write_values
from readability_lightning.runs.folder import FoldFolder
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.runs.warm_start import network_of
from readability_lightning.training.callbacks.best_checkpoint import out_of_fold, restore_best
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.fitting import fit
from readability_lightning.training.module import Module
from readability_lightning.training.trainer import new_trainer, training_callbacks


def build_network(recipe: Recipe, data: TrainingData, training: np.ndarray, network_class: type[Network]) -> Network:
    """A network with the backbone's pretrained weights, or those of a warm start.

    Its fitted values come from the rows of the mask `training`.
    """
    settings, corpus = recipe.model, data.corpus

    def new_spec(tokenizer: Tokenizer) -> BaseSpec:
        fitted = recipe.task.learn_fitted(corpus.take(training), data.true[training], data.kinds, settings, tokenizer)
        torch.manual_seed(recipe.seed_everything)
        return ModelSpec(settings, data.true.shape[1], fitted, tokenizer)

    for start in data.start_of(recipe):
        source = load_network(recipe.task, network_of(start))
        spec = new_spec(source.spec.tokenizer)
        network = network_class(copy.deepcopy(source.backbone.model), spec)
        rows = np.flatnonzero(training)[:: 1 + training.sum() // 48]
        network.take_over(source, recipe.task.encode(corpus.take(rows), spec), data.true[rows])
        return network
    config = pretrained.load_config(settings.backbone, settings.backbone_dropout, settings.layers)
    spec = new_spec(pretrained.load_tokenizer(settings.backbone))
    return network_class(pretrained.load_weights(settings.backbone, config), spec)


def check_trainable(recipe: Recipe, data: TrainingData) -> None:
    """Build a Trainer and a network once, so that a mistake is reported once, and before a run folder is made."""
    new_trainer(recipe.trainer, training_callbacks(recipe))
    network = build_network(recipe, data, data.folds != HOLDOUT, recipe.task.network_class)
    network.backbone.prepare_training(recipe.model)


class SoftLabelled(NamedTuple):
    """Rows with the labels that a teacher gave them."""

    corpus: Corpus
    values: np.ndarray
    """(N, K)"""

    @classmethod
    def of(cls, texts: Corpus, values: np.ndarray) -> "SoftLabelled":
        """Without the rows whose values are NaN."""
        taught = ~np.isnan(values[:, 0])
        return cls(texts.take(taught), values[taught])


@dataclass(frozen=True)
class FoldJob:
    """All that is needed to train one fold's network. Calling it trains, or continues; every DDP rank does so."""

    recipe: Recipe
    data: TrainingData
    fold: Fold
    folder: FoldFolder
    soft_labelled: SoftLabelled | None = None
    """Rows to train on in place of the fold's own."""
    validates: bool = True
    start_from: Path | None = None
    """A saved network whose weights replace the pretrained ones."""

    def __call__(self) -> None:
        seed_everything(self.recipe.seed_everything, verbose=False)
        documents = len(self.soft_labelled.corpus.documents()) if self.soft_labelled else self.data.document_count
        module, datamodule = self.assemble()
        fit(self.recipe.with_epochs_for(documents), module, datamodule, self.folder, partial(self._save, module))

    def assemble(self) -> tuple[Module, DataModule]:
        """Load the backbone and tokenise the data."""
        recipe, task, data = self.recipe, self.recipe.task, self.data
        corpus, true = data.corpus, data.true
        training, validation = training_rows(data.folds, self.fold), validation_rows(data.folds, self.fold)
        network = build_network(recipe, data, training, task.network_class)
        network.backbone.prepare_training(recipe.model)
        if self.start_from:
            load_model(network, self.start_from / "model.safetensors")
        if soft := self.soft_labelled:
            corpus, true = Corpus.joined([corpus, soft.corpus]), np.vstack([true, soft.values])
            training, validation = np.arange(len(corpus)) >= len(data.true), np.pad(validation, (0, len(soft.corpus)))
        examples = task.encode(corpus, network.spec)
        datamodule = DataModule(
            recipe.data,
            network,
            [example for example in examples if training[example.rows[0]]],
            [example for example in examples if self.validates and validation[example.rows[0]]],
            true,
            recipe.seed_everything,
        )
        module = task.module_class(network, data.target, data.true, data.corpus.kinds)
        module.groups = data.split.groups
        module.summarise_tokens = task.summarise_tokens if task.summarises_tokens else None
        return module.train(), datamodule

    def _save(self, module: Module, trainer: Trainer) -> dict[str, Any]:
        folder, ids, columns = self.folder, self.data.ids, module.target.columns
        step = restore_best(trainer, module)
        module.eval().network.settle()
        save_network(module.network, folder.model)
        if last := module.latest:
            kept = out_of_fold(trainer, last)
            write_values(folder.predictions("kept"), ids[kept.rows], kept.values, columns)
            write_values(folder.predictions("last"), ids[last.rows], last.values, columns)
            if names := list(map(str, range(kept.token_summaries.shape[1]))):
                write_values(folder.token_summaries, ids[kept.rows], kept.token_summaries, names)
        return {"kept_step": step}
