"""Files of earlier run formats, upgraded in memory as they are read.

Where an earlier format lacks a file that is optional today too, such as tokens.onnx, there is nothing to upgrade.
The files themselves are never rewritten. Each function may change the dict that it is given.
"""

from dataclasses import asdict
from typing import Any

import pandas as pd

from readability_lightning.core.profile import NO_PROFILE


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """run.json or plan.json."""
    if manifest["format"] < 3:
        # Format 1 had neither of these. A format-2 blend of format-1 runs has them as null.
        manifest["profile"] = {"unlikely_pairs": {}} | (manifest.get("profile") or asdict(NO_PROFILE))
        manifest["textless"] = manifest.get("textless") or []
    return manifest


def score_caveats(format_number: int) -> list[str]:
    """What no upgrade can mend in a run's out-of-fold score."""
    if format_number < 3:
        return ["An earlier version may have flattered this score: by near-duplicates, or by its choice of checkpoint."]
    return []


def upgrade_network(network: dict[str, Any]) -> dict[str, Any]:
    """network.json. In format 1, a readability model read a long text whole. Before format 3, it had one target."""
    facts = network["facts"]
    facts.setdefault("passage", None)
    if "bin_edges" in facts and not isinstance(facts["mean"], list):
        facts |= {key: [facts[key]] for key in ("mean", "deviation", "bin_edges")}
    return network


def upgrade_folds(table: pd.DataFrame) -> pd.DataFrame:
    """Before format 3, folds.csv numbered the groups only if a column named them."""
    return table if "group" in table else table.assign(group=pd.factorize(table["text_hash"], sort=True)[0])


def upgrade_metrics(metrics: dict[str, Any], headline: str) -> dict[str, Any]:
    """metrics.json. Before format 3, the gain over the baseline had no interval."""
    if "baseline" in metrics:
        metrics.setdefault("baseline_gain_95", [metrics["baseline"] - metrics[headline]] * 2)
    return metrics
