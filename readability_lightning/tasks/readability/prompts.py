"""Tables with essays on several prompts, each of which may be rated on a scale of its own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.table import Table, maybe_numbers
from readability_lightning.core.targets.categorical import class_key
from readability_lightning.tasks.readability.settings import ReadabilityData

NAMES = ("prompt", "prompt_id", "prompt_name", "essay_set", "question_id", "item_id", "assignment")
EVERY = "all"
CHANCE = 1e-9
"""Scales differ if chance would this seldom keep all of one prompt's ratings within their range."""


def select(corpus: Corpus, table: Table, settings: ReadabilityData, labelled: bool) -> Corpus:
    """Labelled rows of other prompts are left out. Unlabelled ones keep their place, with a `problem`."""
    if settings.prompt is None:
        if labelled and (prompts := table.optional("prompt_column", settings.prompt_column, NAMES)) is not None:
            return replace(corpus, objection=_mixed_scales(corpus, prompts))
        return corpus
    if (wanted := str(settings.prompt)) == EVERY:
        return corpus
    prompts = table.column("prompt_column", settings.prompt_column, NAMES)
    chosen = (_keys(prompts) == class_key(wanted)).to_numpy()
    if labelled:
        require(chosen.any(), f"{table.name} has no prompt {some([wanted])}, but only {some(prompts.unique(), 20)}.")
        return corpus.take(chosen)
    problems = corpus.units["problem"].where(
        chosen, f"the model is for the prompt {some([wanted])}; --data.prompt {EVERY} scores any"
    )
    return replace(corpus, units=corpus.units.assign(problem=problems))


def _keys(prompts: "pd.Series[str]") -> "pd.Series[str]":
    return prompts.map({name: class_key(name) for name in prompts.unique()})


def _mixed_scales(corpus: Corpus, prompts: "pd.Series[str]") -> str:
    """One model for all would learn to tell the prompts apart, and its scores would look far better than they are."""
    keys = _keys(prompts)
    for name, labels in corpus.labels.items():
        values = pd.Series(maybe_numbers(labels), index=keys).dropna()
        ranges = values.groupby(level=0, sort=False).agg(["min", "max", "size"])
        ordered, (low, high, size) = np.sort(values.to_numpy()), ranges.to_numpy().T
        inside = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low, "left") - size
        # One average row more on each side keeps a few other rows from deciding.
        share = (inside + 1) / (len(values) - size + 1)
        if ((size >= 10) & (share < 0.95) & (size * np.log(share) < np.log(CHANCE))).any():
            spelt = dict(zip(keys, prompts.str.strip(), strict=True))
            found = [f"{some([spelt[key]])}: {row['min']:g} to {row['max']:g}" for key, row in ranges[:10].iterrows()]
            return (
                f"{corpus.source}: the prompts in column {prompts.name!r} are rated on different scales in {name!r} "
                f"({', '.join(found)}).\nUse one prompt at a time, with --data.prompt NAME and a model for each. "
                f"If they do share a scale, add --data.prompt {EVERY}."
            )
    return ""
