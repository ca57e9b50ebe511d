"""Files of earlier run formats, as today's code reads them. The files themselves are never rewritten."""

from typing import Any

import pandas as pd


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Change run.json in place."""
    if isinstance(target := manifest.get("target"), dict):
        target.pop("hard_end", None)  # format 2 guessed which end of the scale means hard
    if "training_mean" in manifest:  # before format 3, the folds' own means were not kept
        manifest.setdefault("fold_means", {})
    return manifest


def upgrade_folds(table: pd.DataFrame) -> pd.DataFrame:
    """Before format 3, folds.csv numbered the groups only if a column named them."""
    return table if "group" in table else table.assign(group=pd.factorize(table["text_hash"], sort=True)[0])


def upgrade_metrics(metrics: dict[str, Any], headline: str) -> dict[str, Any]:
    """Change metrics.json in place. Before format 3, the gain over the baseline had no interval."""
    if "baseline" in metrics:
        metrics.setdefault("baseline_gain_95", [metrics["baseline"] - metrics[headline]] * 2)
    return metrics
