"""An export's folder: its run's layout, without rows, paths or the folds that no prediction needs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from readability_lightning.data.folds import Fold
from readability_lightning.runs.atomic import write_json
from readability_lightning.runs.lineage import digest_of
from readability_lightning.runs.manifest import Manifest, Parent
from readability_lightning.scoring.scorer import NetworkToExport, Scorer


def manifest_of(scorer: Scorer) -> Manifest:
    """The part of a run's manifest that scoring reads."""
    source = scorer.run.manifest
    digests = [digest_of(manifest_of(parent).to_json()) for parent in scorer.parents]
    return Manifest(
        kind=source.kind,
        task=source.task,
        models=source.models,
        parents=[Parent(str(index), digest) for index, digest in enumerate(digests)],
        stage={},
        target=source.target,
        exported=True,
        details=source.details,
        training_mean=source.training_mean,
        profile=source.profile,
        essays=source.essays,
        usual_types=source.usual_types,
    )


def write_layout(scorer: Scorer, folder: Path, folds: Sequence[Fold] = ()) -> Iterator[NetworkToExport]:
    """Write all but the top manifest and the networks, which it yields. `folds` are those that a run above needs."""
    yield from scorer.export(folder, folds)
    for index, parent in enumerate(scorer.parents):
        write_json(folder / "parents" / str(index) / "run.json", manifest_of(parent).to_json())
        needed = [fold for fold in scorer.folds_of_parents(folds) if fold in parent.run.models]
        yield from write_layout(parent, folder / "parents" / str(index), needed)
