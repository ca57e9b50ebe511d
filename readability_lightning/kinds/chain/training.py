"""Making a chain. Nothing is trained: it holds copies of its two runs."""

import shutil
from dataclasses import asdict, replace

import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.table import Table
from readability_lightning.core.targets import Tags
from readability_lightning.kinds import scorer_of
from readability_lightning.kinds.chain import ChainDetails, ChainKind
from readability_lightning.runs import lineage
from readability_lightning.runs.building import Plan, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.manifest import FORMAT
from readability_lightning.tasks import get_task

RESULTS = ("oof.csv", "metrics.json")
"""The segmenter's files that are also the chain's."""


def train(segmenter: Run, rater: Run, out: Run) -> Run:
    with building(plan_chain(segmenter, rater, out)):
        if not out.finished:
            lineage.embed(out, [segmenter, rater])
            for name in RESULTS:
                shutil.copyfile(segmenter.path / name, out.path / name)
    return out


def plan_chain(segmenter: Run, rater: Run, out: Run) -> Plan:
    _check_fit(segmenter, rater)
    parents, metric = [segmenter, rater], rater.target.metric
    manifest = replace(
        segmenter.manifest,
        format=FORMAT,
        kind=ChainKind.name,
        parents=lineage.describe(parents),
        stage={},
        details=asdict(ChainDetails(metric, rater.metrics.get(metric), rater.learnt_nothing)),
        seconds=None,
        ancestor_seconds=lineage.ancestor_seconds(parents),
        checksums={},
    )
    ratings = {key: rater.config["data"].get(key) for key in ("target_column", "soft_label_columns")}
    config = {"task": manifest.task, "data": segmenter.config["data"] | ratings}
    tables = {"folds": segmenter.folds, "inherited": lineage.inherited(parents)}
    return Plan(out, get_task(manifest.task), manifest, config, tables, lineage.inherited_indexes(parents))


def _check_fit(segmenter: Run, rater: Run) -> None:
    first, second, target = segmenter.manifest.task, rater.manifest.task, segmenter.target
    require(
        get_task(first).rated_by == second,
        f"A chain needs a segmentation run and then a discourse run, but {segmenter.path} is a {first} "
        f"run, and {rater.path} a {second} run.",
    )
    assert isinstance(target, Tags)
    taken = set(rater.target.columns) & {
        "essay_id",
        "discourse_start",
        "discourse_end",
        "discourse_type",
        "discourse_text",
    }
    require(not taken, f"The rater's class {some(taken)} has the name of an output column. Rename it, and train again.")
    spans = Corpus.of(Table(pd.DataFrame(index=target.types)), [""], [], document=0, kind=target.types)
    unknown = spans.kinds[~scorer_of(rater).screen(spans).usable].tolist()
    require(
        not unknown,
        f"{segmenter.path} finds spans of the type {some(unknown)}, which {rater.path} cannot rate.\n"
        "Train both on the same types.",
    )
