"""The `chain` command."""

from readability_lightning.data.tables import PathLike
from readability_lightning.kinds.chain.training import train
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import open_parent


def chain(segmenter: PathLike, rater: PathLike, *, out: PathLike) -> Run:
    """Join two runs into one model, which finds the spans of a raw essay and rates each.

    Args:
        segmenter: A finished segmentation run.
        rater: A finished discourse run, which knows every type of span that the segmenter finds.
        out: The folder to write.
    """
    return train(open_parent(segmenter, Run(out)), open_parent(rater, Run(out)), Run(out))
