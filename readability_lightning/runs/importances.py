"""importances.csv: how much each input of a run's trees contributed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from readability_lightning.runs.atomic import write_csv
from readability_lightning.runs.folder import Run
from readability_lightning.runs.stored import read_rows

FILE = "importances.csv"
REPORTED = 12


def write_importances(run: Run, names: Sequence[str], gains: Sequence[np.ndarray]) -> None:
    """`gains` has each fold's total gain for each of `names`."""
    total = np.sum(gains, axis=0)
    table = pd.DataFrame({"feature": names, "share_of_gain": total / (total.sum() or 1)})
    write_csv(run.path / FILE, table.sort_values("share_of_gain", ascending=False, kind="stable"))


def importances_table(run: Run) -> dict[str, list[dict[str, object]]]:
    """The most important inputs, for `Kind.tables`."""
    return {"Feature importances": read_rows(run.path / FILE)[:REPORTED].to_dict("records")}
