"""Writing an export, and checking it against its run."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import Failure, UserError, require
from readability_lightning.core.task import Task
from readability_lightning.data.folds import Fold
from readability_lightning.exporting.card import model_card, requirements
from readability_lightning.exporting.comparison import Comparison
from readability_lightning.exporting.layout import manifest_of, write_layout
from readability_lightning.graphs import int8 as quantisation
from readability_lightning.graphs.tracing import windows_of, write_graphs
from readability_lightning.nn.network import Network
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import write_json, write_text
from readability_lightning.runs.building import Plan, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import ExportCheck
from readability_lightning.runs.model_spec import save_spec
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.scoring.onnx import BACKBONE, HEAD, TOKENS
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.visuals.progress import progress_bar

CHECKED, CALIBRATING = 48, 6
"""Documents on which the export is compared with its source, and others on which int8 is calibrated."""
FLOAT_DRIFT, INT8_DRIFT = 0.005, 0.05
"""The most by which its networks may differ: a root mean square, as a share of the spread of their predictions."""
SHARES = (1.0, 0.75, 0.5, 0.25)
"""The shares of the matrix products to try in int8, until the drift is small enough."""


def write_export(source: Scorer, out: Run, int8: bool, given: dict[str, Any], folds: Sequence[Fold] = ()) -> Run:
    """`given` are `data.*` settings that name the rows to check on, in place of the training table.

    The export answers for the whole run, and also for the models of `folds` alone.
    """
    trained, run = source.data_settings, source.run
    columns = {key: None if key in trained.PATHS else getattr(trained, key) for key in reading_settings(source.task)}
    plan = Plan(
        out,
        source.task,
        replace(manifest_of(source), stage={"int8": int8, "source": lineage.digest(run)}),
        {"task": source.task.name, "data": columns},
        {"inherited": lineage.inherited([run])},
        lineage.inherited_indexes([run]),
    )
    rows = None if out.finished else _real_rows(source, given)
    with building(plan) as work:
        if rows and not out.finished:
            work.manifest = replace(work.manifest, check=_build(source, out, *rows, int8, folds))
    return out


def _real_rows(source: Scorer, given: dict[str, Any]) -> tuple[Corpus, Corpus]:
    """Documents to check on, spread from the shortest to the longest, and others to calibrate on."""
    try:
        corpus = source.screen(source.read_given(given))
    except UserError as error:
        raise UserError(f"{error}\nAn export is checked on real rows. Name a table of them with --data.path.") from None
    documents = corpus.documents()
    require(len(documents) > 1, f"An export is checked on two or more documents, but {corpus.source} has fewer.")
    ordered = sorted(documents, key=lambda document: len(corpus.texts[document]))

    def spread(among: list[int], count: int) -> list[int]:
        return [among[at] for at in np.unique(np.linspace(0, len(among) - 1, count).round().astype(int))]

    calibrating = spread(ordered[1:-1] or ordered, min(CALIBRATING, 1 + len(ordered) // 4))
    checked = spread([document for document in ordered if document not in calibrating or len(ordered) == 2], CHECKED)
    first, second = (corpus.take(np.concatenate([documents[d] for d in chosen])) for chosen in (checked, calibrating))
    return first, second


def _build(
    source: Scorer, out: Run, checked: Corpus, calibrating: Corpus, int8: bool, folds: Sequence[Fold]
) -> ExportCheck:
    by_task = {link.task.name: rows for link, rows in zip(source.links(), source.link_rows(calibrating), strict=True)}
    networks, products, backbones = list(write_layout(source, out.path, folds)), [], []
    floats = [out.unfinished / str(number) / BACKBONE for number in range(len(networks))]
    with progress_bar("exporting", len(networks), "network", delay=3, leave=False) as bar:
        for (load, folder, task), graph in zip(networks, floats, strict=True):
            windows = _write_network(network := load(), task, by_task[task.name], folder, graph)
            backbones.append(_public_name(network.spec.settings.backbone))
            del network  # before the graph or the next network is loaded
            products.append(quantisation.calibrate(graph, windows) if int8 else {})
            bar.update()
    comparison, refused = Comparison(source, checked), []
    for share in (*SHARES, 0) if int8 else (0,):
        count = sum(
            quantisation.quantise(graph, calibrated, share, folder / BACKBONE)
            for (_, folder, _), graph, calibrated in zip(networks, floats, products, strict=True)
        )
        check = comparison.before_trees(out)
        if check.drift <= (INT8_DRIFT if share else FLOAT_DRIFT):
            break
        refused.append((share, check.drift))
    else:
        shutil.rmtree(out.path)
        raise Failure(f"The export differs from its run by {check.drift:.1%}, so none is kept. Score with the run.")
    check = comparison.after_trees(out, check)
    if int8:
        check = replace(check, int8_products=count, products=sum(map(len, products)), refused=refused)
    write_text(out.path / "README.md", model_card(source, list(dict.fromkeys(backbones)), check))
    write_text(out.path / "requirements.txt", requirements(source))
    write_json(out.path / "metrics.json", source.run.metrics | {"against": []})
    return check


def _write_network(
    network: Network, task: Task, corpus: Corpus, folder: Path, graph: Path
) -> list[dict[str, np.ndarray]]:
    """Write all but the backbone to `folder`, and that to `graph` in float32. Returns a window of each document."""
    spec, examples = network.spec, task.encode(corpus, network.spec)
    graph.parent.mkdir(parents=True, exist_ok=True)
    write_graphs(network, max(examples, key=lambda example: len(example.tokens)), graph.parent)
    save_spec(replace(spec, settings=replace(spec.settings, backbone=_public_name(spec.settings.backbone))), folder)
    for name in (TOKENS, HEAD):
        if graph.with_name(name).exists():
            shutil.copyfile(graph.with_name(name), folder / name)
    return [windows_of(network, example)[0] for example in examples]


def _public_name(backbone: str) -> str:
    """A folder's path could tell about the machine that trained the model, so only its name is kept."""
    return Path(backbone).name if Path(backbone).is_absolute() else backbone
