"""Training a probe: encode every text once, then fit a linear head for each fold."""

from functools import cache, partial

import numpy as np
from safetensors.numpy import save_file

from readability_lightning.core.corpus import Example
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import HOLDOUT, training_rows, validation_rows
from readability_lightning.kinds.probe import ENCODER, HEAD, ProbeKind
from readability_lightning.learners.linear import fit_head
from readability_lightning.nn.device import Device, dtype_of
from readability_lightning.nn.frozen import FrozenEncoder
from readability_lightning.nn.inference import infer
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

CHUNK = 256
"""Documents whose vectors are saved together, and so the most that a kill loses."""


def train(recipe: Recipe, data: TrainingData, out: Run) -> Run:
    recipe, saved = pin_backbone_and_epochs(recipe, out, data.document_count), out.path / ENCODER
    stage = backbone_weights(recipe.model.backbone)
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
            _fit_heads(work, data, _vectors(work, recipe, data, encoder()), recipe.trainer.quiet)
    return out


def _vectors(work: Work, recipe: Recipe, data: TrainingData, encoder: Network) -> np.ndarray:
    """(N, D); 0 in the hold-out."""
    trainer = bare_trainer(recipe.trainer)
    device, dtype = Device(trainer.strategy.root_device), dtype_of(trainer.precision)
    examples = data.task.encode(data.corpus, encoder.spec)
    examples = sorted((e for e in examples if data.folds[e.rows[0]] != HOLDOUT), key=lambda e: -len(e.tokens))
    vectors = np.zeros((len(data.folds), encoder.backbone.state_count * encoder.backbone.width), dtype=np.float32)

    def encode(chunk: list[Example], rows: np.ndarray) -> dict[str, np.ndarray]:
        for result in infer(encoder, chunk, device, dtype, False, bar):
            vectors[result.rows] = result.values
        return {"vectors": vectors[rows]}

    with progress_bar("encoding", len(examples), "text", disable=recipe.trainer.quiet) as bar:
        for start in range(0, len(examples), CHUNK):
            chunk = examples[start : start + CHUNK]
            rows = np.concatenate([example.rows for example in chunk])
            vectors[rows] = work.once(f"vectors-{start}", partial(encode, chunk, rows))["vectors"]
            bar.update(start + len(chunk) - bar.n)
    return vectors


def _fit_heads(work: Work, data: TrainingData, vectors: np.ndarray, quiet: bool) -> None:
    with progress_bar("fitting", len(work.pending), "fold", disable=quiet) as bar:
        for fold in work.pending:
            fit, check = training_rows(data.folds, fold), validation_rows(data.folds, fold)
            head, penalty = fit_head(data.target, vectors[fit], data.true[fit], data.split.groups[fit])
            with replacing(work.run.fold(fold).path / HEAD) as draft:
                save_file(head._asdict(), draft)
            work.finish_fold(fold, data.ids[check], head.predict(data.target, vectors[check]), penalty=penalty)
            bar.update()
