"""`auto` for a chain: a segmenter and a rater share one budget and one split.

Each is an `auto` run under members/. The chain holds copies of them, so it can score while they change.
"""

import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.candidate import Candidate
from readability_lightning.core.errors import require, some
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.targets import Tags
from readability_lightning.data.folds import Split
from readability_lightning.data.labelled import read_labelled
from readability_lightning.data.pool import Pool
from readability_lightning.kinds.auto import training as auto
from readability_lightning.kinds.auto.members import FOLDER
from readability_lightning.kinds.chain.training import RESULTS, plan_chain
from readability_lightning.runs import lineage
from readability_lightning.runs.atomic import replacing, sync_folder, write_json
from readability_lightning.runs.building import start
from readability_lightning.runs.claim import ELSEWHERE, check_usable, run_lock, working_on
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import checksum
from readability_lightning.runs.training_data import TrainingData

log = logging.getLogger(__name__)

SEGMENTER_SHARE = 0.7
"""Of the time for networks. A span that is not found cannot be rated, and networks gain the rater less."""


class Link(NamedTuple):
    """The arguments of `auto.train`."""

    base: Recipe
    candidates: Sequence[Candidate]
    data: TrainingData
    pool: Pool | None
    out: Run


def member(out: Run, name: str) -> Run:
    """The folder of the `segmenter` or the `rater`."""
    return Run(out.path / FOLDER / name)


def rater_data(recipe: Recipe, segmenter: TrainingData) -> TrainingData:
    """Each span is in its essay's fold, so that both models leave out the same essays."""
    rows = read_labelled(recipe.task, recipe.data)
    hashes, firsts = np.unique(segmenter.corpus.text_hashes, return_index=True)
    own = firsts[pd.Index(hashes).get_indexer(rows.corpus.text_hashes)]
    folds, groups, indexes = segmenter.split
    require(
        set(segmenter.every_fold) <= set(folds[own].tolist()),
        f"{rows.corpus.source} has too few rated essays for a rater with {len(segmenter.every_fold)} folds.\n"
        "Rate more of them, or remove the column of ratings to train a segmenter alone.",
    )
    assert isinstance(segmenter.target, Tags)
    unrated = set(segmenter.target.types) - set(rows.kinds)
    require(not unrated, f"{rows.corpus.source}: no span of the type {some(unrated)} has a rating. Rate some of them.")
    return TrainingData(**vars(rows), task=recipe.task, split=Split(folds[own], groups[own], indexes))


def grow(segmenter: Link, rater: Link, out: Run, deadline: float, settings: Mapping[str, object]) -> Run:
    """Add members to both until the deadline."""
    check_usable(out)
    require(not out.started or segmenter.out.started, f"{out.path} holds another kind of run. {ELSEWHERE}")
    require(
        not rater.out.started or rater.out.manifest.data_hash == rater.data.corpus.fingerprint(),
        f"{out.path} holds a run on other data. {ELSEWHERE}",
    )
    with run_lock(out), working_on(out.path):
        try:
            for link, share in ((segmenter, 0.5), (rater, 1)):
                if not link.out.finished:
                    cheap = [candidate for candidate in link.candidates if not candidate.backbone]
                    _train(link._replace(candidates=cheap or link.candidates), share, deadline, settings)
            started = time.time()
            _publish(segmenter.out, rater.out, out)
            deadline -= 2 * (time.time() - started)
            log.info("The chain %s can score now.", out.path)
            for link, share in ((segmenter, SEGMENTER_SHARE), (rater, 1)):
                if deadline - time.time() > 1:
                    _train(link, share, deadline, settings)
        finally:
            if segmenter.out.finished and rater.out.finished:
                _publish(segmenter.out, rater.out, out)
    return out


def _train(link: Link, share: float, deadline: float, settings: Mapping[str, object]) -> None:
    log.info("\nThe %s:", link.out.path.name)
    auto.train(*link, time.time() + share * max(0, deadline - time.time()), settings)


def _publish(segmenter: Run, rater: Run, out: Run) -> None:
    """New copies are made before run.json names them, and the old ones are removed after."""
    plan, draft = plan_chain(segmenter, rater, out), Run(out.unfinished)
    parents = [replace(parent, folder=f"parents/{parent.digest[:12]}") for parent in plan.manifest.parents]
    if out.finished and [parent.digest for parent in out.manifest.parents] == [parent.digest for parent in parents]:
        return
    shutil.rmtree(draft.path, ignore_errors=True)
    start(replace(plan, run=draft))
    draft.plan_file.unlink()
    for name in RESULTS:
        with replacing(draft.path / name) as copy:
            shutil.copyfile(segmenter.path / name, copy)
    own = lineage.checksums(draft)
    checksums = dict(own)
    for run, parent in zip((segmenter, rater), parents, strict=True):
        lineage.copy_run(run, out.path / str(parent.folder))
        files = run.manifest.checksums | {run.manifest_file.name: checksum(run.manifest_file)}
        checksums |= {f"{parent.folder}/{name}": value for name, value in files.items()}
    for name in own:
        (out.path / name).parent.mkdir(exist_ok=True)
        (draft.path / name).replace(out.path / name)
    sync_folder(out.path)
    write_json(out.manifest_file, replace(plan.manifest, parents=parents, seconds=0, checksums=checksums).to_json())
    for folder in (draft.path, *(out.path / "parents").iterdir()):
        if f"parents/{folder.name}" not in [parent.folder for parent in parents]:
            shutil.rmtree(folder)
