"""Progress bars on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int, unit: str, **options: Any) -> tqdm:
    """In a log file, where a bar cannot be redrawn, it updates once a minute."""
    interval = 0.2 if sys.stderr.isatty() else 60
    return tqdm(
        desc=label, total=total, unit=unit, mininterval=interval, maxinterval=600, smoothing=0.05, dynamic_ncols=True,
        **options,
    )  # fmt: skip
