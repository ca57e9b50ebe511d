"""`probe`."""

from dataclasses import replace
from functools import partial

import numpy as np
from safetensors.numpy import save_file

from readability_lightning.core.corpus import Example
from readability_lightning.core.progress import progress_bar
from readability_lightning.data.folds import HOLDOUT, training_rows, validation_rows
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.learners.linear import fit_head
from readability_lightning.nn.device import Device, dtype_of
from readability_lightning.nn.frozen import FrozenEncoder
from readability_lightning.nn.inference import infer
from readability_lightning.nn.network import Network, load_network, save_network
from readability_lightning.runs.atomic import replacing, write_json, write_values
from readability_lightning.runs.claim import working_on
from readability_lightning.runs.folder import Run
from readability_lightning.runs.steps import once
from readability_lightning.scoring.neural import ENCODER, HEAD
from readability_lightning.training.fold import build_network
from readability_lightning.workflows.configs import Configs, Settings, arguments
from readability_lightning.workflows.finish import finish_if_complete
from readability_lightning.workflows.plan import Plan

CHUNK = 256
"""Documents whose vectors are saved together, and so the most that a kill loses."""


def probe(config: Configs, data: Source | None = None, *, out: PathLike, overrides: Settings | None = None) -> Run:
    """Cross-validate linear heads on the config's backbone, frozen. The arguments are those of `fit`."""
    return probe_command(arguments(config, overrides, data=data, out=out))


def probe_command(args: list[str]) -> Run:
    plan = replace(Plan.parse("probe", args), kind="probe")
    run, data = plan.run, plan.data
    if plan.pending():
        folder = run.path / ENCODER
        if folder.exists():
            encoder = load_network(plan.task, folder, FrozenEncoder)
        else:
            encoder = build_network(plan.cli, plan.task, data, plan.folds != HOLDOUT, FrozenEncoder).eval()
        plan.claim()
        with working_on(run.path):
            if not folder.exists():
                save_network(encoder, folder)
            _fit_heads(plan, _vectors(plan, encoder))
    finish_if_complete(run, data)
    return run


def _vectors(plan: Plan, encoder: Network) -> np.ndarray:
    """(N, D); 0 in the hold-out."""
    trainer = plan.cli.bare_trainer
    device, dtype = Device(trainer.strategy.root_device), dtype_of(trainer.precision)
    examples = plan.task.encode(plan.data.corpus, encoder.blueprint)
    examples = sorted((e for e in examples if plan.folds[e.rows[0]] != HOLDOUT), key=lambda e: -len(e.tokens))
    vectors = np.zeros((len(plan.folds), encoder.backbone.state_count * encoder.backbone.width), dtype=np.float32)

    def encode(chunk: list[Example], rows: np.ndarray) -> dict[str, np.ndarray]:
        for result in infer(encoder, chunk, device, dtype, False, bar):
            vectors[result.rows] = result.values
        return {"vectors": vectors[rows]}

    with progress_bar("encoding", len(examples), "text", disable=plan.cli.quiet) as bar:
        for start in range(0, len(examples), CHUNK):
            chunk = examples[start : start + CHUNK]
            rows = np.concatenate([example.rows for example in chunk])
            vectors[rows] = once(plan.run, f"vectors-{start}", partial(encode, chunk, rows))["vectors"]
            bar.update(start + len(chunk) - bar.n)
    return vectors


def _fit_heads(plan: Plan, vectors: np.ndarray) -> None:
    data, groups, pending = plan.data, plan.split.groups, plan.run.pending()
    with progress_bar("fitting", len(pending), "fold", disable=plan.cli.quiet) as bar:
        for fold in pending:
            folder, fit, check = plan.run.fold(fold), training_rows(plan.folds, fold), validation_rows(plan.folds, fold)
            head, penalty = fit_head(data.target, vectors[fit], data.true[fit], groups[fit])
            with replacing(folder.path / HEAD) as draft:
                save_file(head._asdict(), draft)
            values = head.predict(data.target, vectors[check])
            write_values(folder.predictions("kept"), plan.ids[check], values, data.target.columns)
            write_json(folder.record, {"penalty": penalty})
            bar.update()
