"""Parts of a long computation, saved so that a repeated command does not compute them again."""

from collections.abc import Callable, Mapping

import numpy as np
from safetensors.numpy import load_file, save_file

from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.folder import Run


def once(run: Run, name: str, compute: Callable[[], Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The arrays saved under this name, which stay until the run finishes."""
    path = run.unfinished / f"{name}.safetensors"
    if not path.exists():
        arrays = {key: np.ascontiguousarray(array) for key, array in compute().items()}
        with replacing(path) as draft:
            save_file(arrays, draft)
    return load_file(path)
