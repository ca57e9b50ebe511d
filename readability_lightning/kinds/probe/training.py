"""Training a probe: encode every text once, then fit a linear head for each fold, and one on all rows."""

import math
from functools import cache

import numpy as np

from readability_lightning.core.cores import cores
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import HOLDOUT, Fold, training_rows, validation_rows
from readability_lightning.kinds.probe import ENCODER, HEAD, ProbeDetails, ProbeKind
from readability_lightning.kinds.probe.context import Context
from readability_lightning.kinds.probe.heads import FittedHead, Rows, head_alone, head_in_context
from readability_lightning.kinds.probe.opening import EVEN, OPENING_FIRST
from readability_lightning.kinds.probe.vectors import encode_rows
from readability_lightning.learners.linear import COPIES, Components
from readability_lightning.learners.side_by_side import Room, side_by_side
from readability_lightning.nn.frozen import FrozenEncoder
from readability_lightning.nn.network import Network, load_network, save_network
from readability_lightning.runs.atomic import write_arrays
from readability_lightning.runs.building import Work, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import backbone_weights
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.fold import build_network
from readability_lightning.training.trainer import bare_trainer
from readability_lightning.visuals.progress import progress_bar

MOST_DOUBLED_BYTES = 2e9
"""Larger vectors get no second copy that favours each text's opening."""


def train(recipe: Recipe, data: TrainingData, out: Run, int8: bool = False, deadline: float = math.inf) -> Run:
    recipe, saved = pin_backbone_and_epochs(recipe, out, data.document_count), out.path / ENCODER
    stage = backbone_weights(recipe.model.backbone) | ({"int8": True} if int8 else {})
    details, parents = ProbeDetails(head_on_all_rows=True), data.start_of(recipe)
    plan = plan_folds(
        ProbeKind.name, out, recipe.to_config(), data, data.every_fold, parents=parents, stage=stage, details=details
    )

    @cache
    def encoder() -> Network:
        if saved.exists():
            return load_network(recipe.task, saved, FrozenEncoder)
        return build_network(recipe, data, data.folds != HOLDOUT, FrozenEncoder).eval()

    if not out.started:  # so that a mistake in the settings leaves no folder behind
        bare_trainer(recipe.trainer)
        encoder()
    with building(plan) as work:
        if not out.finished:
            if not saved.exists():
                save_network(encoder(), saved)
            context = Context.of(data.task, data.corpus.take(data.folds != HOLDOUT), encoder().spec)
            size = 4 * len(context.features) * encoder().backbone.state_count * encoder().backbone.width
            weightings = [] if context.features.size or size > MOST_DOUBLED_BYTES else [EVEN, OPENING_FIRST]
            vectors = encode_rows(work, recipe, data, encoder(), weightings, int8, deadline)
            _fit_heads(work, data, vectors, context, recipe.trainer.quiet)
    return out


def _fit_heads(work: Work, data: TrainingData, vectors: list[np.ndarray], context: Context, quiet: bool) -> None:
    """The components are learnt without any label, so all folds share them."""
    used, components = data.folds != HOLDOUT, Components.learn(vectors[0])
    inputs, folds = list(map(components.of, vectors)), data.folds[used]
    heads: list[Fold] = [*work.pending, "all"]

    def fit_fold(fold: Fold) -> FittedHead:
        fit, check = training_rows(folds, fold), validation_rows(folds, fold)
        rows = Rows(data.target, data.true[used][fit], data.split.groups[used][fit], fit, check)
        return head_in_context(rows, inputs[0], context) if context.features.size else head_alone(rows, inputs)

    with progress_bar("fitting", len(heads), "head", disable=quiet) as bar:
        for fold, head in side_by_side(fit_fold, heads, Room.on(cores(), COPIES * inputs[0].nbytes)):
            for name, arrays in (head.files | {HEAD: components.on_vectors(head.linear).arrays()}).items():
                write_arrays(work.run.fold(fold).path / name, arrays)
            if fold != "all":
                ids = data.ids[used][validation_rows(folds, fold)]
                work.finish_fold(fold, ids, head.predicted, penalty=head.penalty)
            bar.update()
