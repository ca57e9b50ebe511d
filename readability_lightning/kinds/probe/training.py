"""Training a probe: encode every text once, then fit a linear head for each fold."""

import math
from functools import cache

import numpy as np
from safetensors.numpy import save_file

from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import HOLDOUT, training_rows, validation_rows
from readability_lightning.kinds.probe import ENCODER, HEAD, ProbeKind
from readability_lightning.kinds.probe.vectors import encode_rows
from readability_lightning.learners.linear import Components, fit_head
from readability_lightning.nn.frozen import FrozenEncoder
from readability_lightning.nn.network import Network, load_network, save_network
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.building import Work, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import backbone_weights
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.fold import build_network
from readability_lightning.training.trainer import bare_trainer
from readability_lightning.visuals.progress import progress_bar


def train(recipe: Recipe, data: TrainingData, out: Run, int8: bool = False, deadline: float = math.inf) -> Run:
    recipe, saved = pin_backbone_and_epochs(recipe, out, data.document_count), out.path / ENCODER
    stage = backbone_weights(recipe.model.backbone) | ({"int8": True} if int8 else {})
    plan = plan_folds(ProbeKind.name, out, recipe.to_config(), data, data.every_fold, stage=stage)

    @cache
    def encoder() -> Network:
        if saved.exists():
            return load_network(recipe.task, saved, FrozenEncoder)
        return build_network(recipe, data, data.folds != HOLDOUT, FrozenEncoder).eval()

    if not out.started:  # so that a mistake in the settings leaves no folder behind
        bare_trainer(recipe.trainer)
        encoder()
    with building(plan) as work:
        if work.pending:
            if not saved.exists():
                save_network(encoder(), saved)
            _fit_heads(work, data, encode_rows(work, recipe, data, encoder(), int8, deadline), recipe.trainer.quiet)
    return out


def _fit_heads(work: Work, data: TrainingData, vectors: np.ndarray, quiet: bool) -> None:
    """The components are learnt without any label, so all folds share them."""
    used, components = data.folds != HOLDOUT, Components.learn(vectors)
    inputs, true, folds, groups = components.of(vectors), data.true[used], data.folds[used], data.split.groups[used]
    with progress_bar("fitting", len(work.pending), "fold", disable=quiet) as bar:
        for fold in work.pending:
            fit, check = training_rows(folds, fold), validation_rows(folds, fold)
            head, penalty = fit_head(data.target, inputs[fit], true[fit], groups[fit])
            with replacing(work.run.fold(fold).path / HEAD) as draft:
                save_file(components.on_vectors(head)._asdict(), draft)
            work.finish_fold(fold, data.ids[used][check], head.predict(data.target, inputs[check]), penalty=penalty)
            bar.update()
