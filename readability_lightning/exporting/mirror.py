"""An export's folder: its source's layout, without rows, paths or the folds that no answer needs."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from readability_lightning.data.folds import Fold
from readability_lightning.runs.atomic import write_json
from readability_lightning.runs.folder import FORMAT
from readability_lightning.runs.lineage import digest_of
from readability_lightning.scoring.blended import BlendScorer
from readability_lightning.scoring.neural import NeuralScorer
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.scoring.stacked import TREES, StackScorer

_SCORED_WITH = ("kind", "task", "models", "target", "profile", "training_mean", "weights", "fold_weights", "kinds")


class Slot(NamedTuple):
    """A network of the source, and the folder that it goes to."""

    scorer: NeuralScorer
    fold: Fold
    folder: Path


def _parents(scorer: Scorer) -> list[Scorer]:
    if isinstance(scorer, StackScorer):
        return [scorer.parent]
    return scorer.members if isinstance(scorer, BlendScorer) else []


def manifest_of(scorer: Scorer) -> dict[str, Any]:
    kept = {key: value for key, value in scorer.run.manifest.items() if key in _SCORED_WITH}
    parents = [{"name": str(i), "digest": digest_of(manifest_of(parent))} for i, parent in enumerate(_parents(scorer))]
    return kept | {"format": FORMAT, "exported": True, "parents": parents, "stage": {}, "checksums": {}}


def mirror(scorer: Scorer, folder: Path, asked: Sequence[Fold] = ()) -> Iterator[Slot]:
    """Write all but the top manifest and the networks. `asked` are the folds that a stack above needs."""
    if isinstance(scorer, NeuralScorer):
        for source, fold in {scorer.folder(fold): fold for fold in [*scorer.folds, *asked]}.items():
            yield Slot(scorer, fold, folder / source.relative_to(scorer.run.path))
    if isinstance(scorer, StackScorer):
        asked = scorer.run.models
        for source in (scorer.run.fold(fold).path for fold in asked):
            (folder / source.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / TREES, folder / source.name / TREES)
    for index, parent in enumerate(_parents(scorer)):
        write_json(folder / "parents" / str(index) / "run.json", manifest_of(parent))
        yield from mirror(parent, folder / "parents" / str(index), asked)
