"""The `export` command."""

from typing import Any

from readability_lightning.data.tables import PathLike
from readability_lightning.exporting.exporter import write_export
from readability_lightning.kinds import scorer_of
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import open_source
from readability_lightning.scoring.runtime import FLOAT32


def export(run: PathLike, *, out: PathLike, int8: bool = False, data: dict[str, Any] | None = None) -> Run:
    """Write a self-contained folder that scores with ONNX Runtime, and check it against the run.

    Args:
        run: Any finished run.
        out: The folder to write.
        int8: Quantise as much as leaves the predictions in place.
        data: Rows to check on, if the training table has moved: --data.path FILE. They need no labels.
    """
    source = scorer_of(open_source(run, Run(out)), "cpu", FLOAT32)  # a GPU's float32 may be TF32
    return write_export(source, Run(out), int8, data or {})
