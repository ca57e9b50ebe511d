"""`export`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import Failure, UserError, require
from readability_lightning.core.progress import progress_bar
from readability_lightning.data.tables import PathLike
from readability_lightning.exporting import int8 as quantisation
from readability_lightning.exporting.card import model_card, requirements
from readability_lightning.exporting.comparison import Comparison
from readability_lightning.exporting.graphs import windows_of, write_graphs
from readability_lightning.exporting.mirror import Slot, manifest_of, mirror
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import write_json, write_text
from readability_lightning.runs.blueprint import save_blueprint
from readability_lightning.runs.claim import claim, working_on
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.inputs import reading_settings
from readability_lightning.scoring.loading import scorer_of
from readability_lightning.scoring.onnx import BACKBONE, HEAD, TOKENS
from readability_lightning.scoring.runtime import FLOAT32
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.scoring.stacked import TREES
from readability_lightning.workflows.finish import seal

CHECKED, CALIBRATING = 48, 6
"""Documents on which the export is compared with its source, and others on which int8 is calibrated."""
FLOAT_DRIFT, INT8_DRIFT = 0.005, 0.05
"""The most by which its networks may differ: a root mean square, as a share of the spread of their predictions."""
SHARES = (1.0, 0.75, 0.5, 0.25)
"""Of the matrix products, to try in int8."""


def export(run: PathLike, *, out: PathLike, int8: bool = False, data: dict[str, Any] | None = None) -> Run:
    """Write a self-contained folder that scores with ONNX Runtime, and check it against the run.

    Args:
        run: Any finished run.
        out: The folder to write.
        int8: Quantise as much as leaves the predictions in place.
        data: Rows to check on, if the training table has moved: --data.path FILE. They need no labels.
    """
    target = Run(out)
    source = scorer_of(lineage.open_parent(run, target), "cpu", FLOAT32)  # a GPU's float32 may be TF32
    trained = source.run.config["data"]
    plan = manifest_of(source) | {"stage": {"int8": int8, "source": lineage.digest(source.run)}, "data_hash": None}
    columns = {
        key: None if key in source.task.data_settings.PATHS else trained[key] for key in reading_settings(source.task)
    }
    config = {"task": source.task.name, "data": columns}
    rows = None if target.finished else _real_rows(source, data or {})
    claim(
        target, plan, config, set(), lineage.inherited_indexes([source.run]), inherited=lineage.inherited([source.run])
    )
    if rows is not None:
        with working_on(target.path):
            if not target.finished:
                _build(source, target, *rows, int8)
    return target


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


def _build(source: Scorer, target: Run, checked: Corpus, calibrating: Corpus, int8: bool) -> None:
    slots, products = list(mirror(source, target.path)), []
    floats = [target.unfinished / str(number) / BACKBONE for number in range(len(slots))]
    with progress_bar("exporting", len(slots), "network", delay=3, leave=False) as bar:
        for slot, graph in zip(slots, floats, strict=True):
            windows = _write_network(slot, calibrating, graph)
            products.append(quantisation.calibrate(graph, windows) if int8 else {})
            bar.update()
    comparison, refused = Comparison(source, checked), []
    for share in (*SHARES, 0) if int8 else (0,):
        count = sum(
            quantisation.quantise(graph, calibrated, share, slot.folder / BACKBONE)
            for slot, graph, calibrated in zip(slots, floats, products, strict=True)
        )
        check: dict[str, Any] = comparison.of_networks(target)
        if check["drift"] <= (INT8_DRIFT if share else FLOAT_DRIFT):
            break
        refused.append([share, check["drift"]])
    else:
        shutil.rmtree(target.path)
        raise Failure(f"The export differs from its run by {check['drift']:.1%}, so none is kept. Score with the run.")
    check = comparison.record(target, check)
    if int8:
        check |= {"int8_products": count, "products": sum(map(len, products)), "refused": refused}
    _describe(source, target, slots, check)
    seal(target, check=check)


def _write_network(slot: Slot, corpus: Corpus, graph: Path) -> list[dict[str, np.ndarray]]:
    """Write all but the backbone, which goes to `graph` in float32. Returns a window of each document."""
    network = slot.scorer.network(slot.fold)
    examples = slot.scorer.task.encode(corpus, network.blueprint)
    graph.parent.mkdir(parents=True, exist_ok=True)
    write_graphs(network, max(examples, key=lambda example: len(example.tokens)), graph.parent)
    blueprint = network.blueprint
    named = replace(blueprint.settings, backbone=_public_name(blueprint.settings.backbone))
    save_blueprint(replace(blueprint, settings=named), slot.folder)
    for name in (TOKENS, HEAD):
        if graph.with_name(name).exists():
            shutil.copyfile(graph.with_name(name), slot.folder / name)
    return [windows_of(network, example)[0] for example in examples]


def _public_name(backbone: str) -> str:
    return Path(backbone).name if Path(backbone).is_absolute() else backbone


def _describe(source: Scorer, target: Run, slots: list[Slot], check: dict[str, Any]) -> None:
    backbones = list(dict.fromkeys(_public_name(slot.scorer.blueprint.settings.backbone) for slot in slots))
    write_text(target.path / "README.md", model_card(source, backbones, check))
    write_text(target.path / "requirements.txt", requirements(trees=any(target.path.rglob(TREES))))
    write_json(target.path / "metrics.json", source.run.metrics | {"against": []})
