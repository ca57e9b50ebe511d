"""`evaluate`."""

from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.bootstrap import interval, resampled
from readability_lightning.core.errors import require
from readability_lightning.data.folds import linked_rows
from readability_lightning.data.tables import PathLike, Source
from readability_lightning.scoring.loading import load


def evaluate(
    model: PathLike, labelled: Source, *, data: dict[str, Any] | None = None, device: str | None = None
) -> dict[str, Any]:
    """Measure a model on labelled rows, leaving out those it trained on.

    Args:
        model: A finished run.
        labelled: A table with the true ratings.
        data: How to read the table, such as --data.target_column grade.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
    """
    require("path" not in (data or {}), "--data.path does not apply here. Name the table after the model.")
    scorer = load(model, device)
    target, manifest, (trained, validated) = scorer.target, scorer.run.manifest, scorer.run.seen()
    corpus = scorer.read(labelled, data or {}, labelled=True)
    has_label = corpus.labelled
    target.parse(corpus.take(has_label))  # refuse bad labels before a model is loaded
    unseen = ~pd.Index(corpus.text_hashes).isin(trained)
    left_out = {"unlabelled": int((~has_label).sum()), "trained_on": int((has_label & ~unseen).sum())}
    require(
        (has_label & unseen).any(),
        f"{corpus.source} has no labelled row that the model did not train on ({left_out['trained_on']} that it did).\n"
        f"Use other rows, or read the out-of-fold score in {scorer.run.path / 'metrics.json'}.",
    )
    # Rows without a label are scored too, as `score` would: a span is context for its neighbours.
    corpus, has_label = scorer.screen(corpus.take(unseen)), has_label[unseen]
    left_out["unscorable"] = int((has_label & ~corpus.usable).sum())
    measured = has_label & corpus.usable
    require(measured.any(), f"No row of {corpus.source} can be scored: {corpus.units['problem'][has_label].iloc[0]}.")
    predicted, corpus = scorer.values(corpus)[measured], corpus.take(measured)
    true = target.parse(corpus)
    return {
        **target.metrics(true, predicted, corpus.kinds),
        "interval_95": interval(resampled(target, true, predicted, linked_rows(corpus))),
        "baseline": target.headline(true, np.broadcast_to(manifest["training_mean"], true.shape)),
        "rows": len(corpus),
        "validated_on": int(pd.Index(corpus.text_hashes).isin(validated).sum()),
        "left_out": left_out,
    }
