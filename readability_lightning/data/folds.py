"""Splitting rows into folds so that no text or group stands on both sides of a split."""

import math
import warnings
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.cells import restored
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require, some
from readability_lightning.core.settings import DataSettings
from readability_lightning.core.table import numbers
from readability_lightning.data.duplicates import DuplicateIndex
from readability_lightning.data.linking import Groups, find_groups
from readability_lightning.data.tables import read_table

ALWAYS_TRAIN = -1
HOLDOUT = -2
MOST_GROUPS = 10_000
"""scikit-learn takes half a millisecond to place a group, so more groups than this are placed in bundles."""

Fold = int | Literal["all"]
"""A fold's number, or "all" for a model that trains on every fold."""


def training_rows(folds: np.ndarray, fold: Fold) -> np.ndarray:
    return (folds != HOLDOUT) & ~validation_rows(folds, fold)


def validation_rows(folds: np.ndarray, fold: Fold) -> np.ndarray:
    return np.isin(folds, [] if fold == "all" else [fold])


class Split(NamedTuple):
    folds: np.ndarray
    """Each row's fold, ALWAYS_TRAIN or HOLDOUT."""
    groups: np.ndarray
    """Rows with the same number here share a fold."""
    indexes: list[DuplicateIndex]
    """These recognise near-duplicates of the rows' texts."""


def split(corpus: Corpus, strata: np.ndarray, settings: DataSettings) -> Split:
    groups = find_groups(corpus)
    folds = _every_fold(corpus, groups, strata, settings)
    count = folds.max() + 1
    used = settings.used_folds or count
    require(used <= count, f"--data.used_folds is {used}, but there are only {count} folds.")
    return Split(np.where(folds < used, folds, ALWAYS_TRAIN), groups.linked, [groups.duplicates])


def _every_fold(corpus: Corpus, found: Groups, strata: np.ndarray, settings: DataSettings) -> np.ndarray:
    groups = found.linked
    fixed = np.isin(groups, groups[corpus.units["always_train"].to_numpy()])
    if settings.folds_file:
        folds = _read_folds(settings.folds_file, corpus, groups, fixed)
        require(
            not settings.holdout or HOLDOUT in folds,
            f"{settings.folds_file} has no hold-out (fold {HOLDOUT}). Leave out --data.holdout or --data.folds_file.",
        )
        return folds
    folds = np.full(len(corpus), ALWAYS_TRAIN)
    # Groups are shuffled before near-duplicates join them, so that finding one more moves few rows of the hold-out.
    first_rows = np.unique(found.exact[~fixed], return_index=True)[1]
    free = pd.unique(np.random.default_rng(settings.split_seed).permutation(groups[~fixed][first_rows]))
    held = max(1, round(settings.holdout * len(free))) if settings.holdout else 0
    require(
        len(free) - held >= settings.folds,
        f"{corpus.source} has {max(len(free) - held, 0)} groups to split, fewer than the {settings.folds} folds. "
        "Rows with the same group, or with the same or nearly the same text, count as one: `inspect` lists them.\n"
        "Lower --data.folds, or add data.",
    )
    folds[np.isin(groups, free[:held])] = HOLDOUT
    rest = np.isin(groups, free[held:])
    bundles = _bundled(strata[rest], groups[rest], settings.split_seed)
    folds[rest] = _stratified_folds(strata[rest], bundles, settings.folds, settings.split_seed)
    return folds


def _bundled(strata: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each row's group or, where there are too many, a random bundle of groups with a similar mean stratum."""
    distinct, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(distinct) <= MOST_GROUPS:
        return groups
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), np.bincount(numbers, strata) / sizes))
    bundles = np.empty(len(sizes), dtype=int)
    bundles[order] = (np.cumsum(sizes[order]) - 1) * MOST_GROUPS // len(groups)  # of about equally many rows
    return bundles[numbers]


def _stratified_folds(strata: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    from sklearn.model_selection import StratifiedGroupKFold

    if np.bincount(strata).max() < count:
        strata = np.zeros_like(strata)
    folds = np.empty(len(groups), dtype=int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        for fold, (_, rows) in enumerate(splitter.split(groups, strata, groups)):
            folds[rows] = fold
    for empty in np.setdiff1d(range(count), folds):  # scikit-learn can leave a fold empty
        fullest = pd.Series(groups).groupby(folds).nunique().idxmax()
        folds[groups == groups[folds == fullest].min()] = empty
    return folds


def halves(groups: np.ndarray) -> np.ndarray:
    """A mask of the rows of every second group. Groups are numbered by a hash of their text, so that is at random."""
    return np.unique(groups, return_inverse=True)[1] % 2 == 1


def inner_splits(groups: np.ndarray, every_row: bool = False) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows to fit on and rows to check on, for tuning within a fold's training rows.

    Many rows need only one split, unless `every_row` is to be checked.
    """
    distinct, groups = np.unique(groups, return_inverse=True)
    require(len(distinct) > 1, "A fold has only one group to train on. Use more data, or more folds.")
    count = min(5, len(distinct))
    parts = np.random.default_rng(0).permutation(len(distinct))[groups] % count
    used = range(count if every_row else min(count, math.ceil(10_000 / len(groups))))
    return [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in used]


def held_out_texts(path: str) -> set[str]:
    """The hashes of the texts that a run's folds.csv holds out. Ids would not find them in another table."""
    table = read_table(path, {"id", "fold"})
    folds, hashes = table.find("fold"), table.find("text_hash")
    require(folds is not None, f"{path} needs a column named 'fold'.")
    held = numbers(folds, path) == HOLDOUT
    require(hashes is not None or not held.any(), f"{path} has a hold-out but no text_hash. Name a run's folds.csv.")
    return set() if hashes is None else set(hashes[held])


def _read_folds(path: str, corpus: Corpus, groups: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    table = read_table(path, {"id", "fold"})
    column, ids = table.find("fold"), corpus.units["id"]
    require(column is not None, f"{path} needs ids in its first column, and a column named 'fold'.")
    saved = pd.Series(numbers(column, path), index=table.cells.iloc[:, 0].str.strip().map(restored))
    require(saved.index.is_unique, f"{path} repeats the id {some(saved.index[saved.index.duplicated()])}.")
    missing = ids[~ids.isin(saved.index)]
    require(missing.empty, f"{path} gives no fold for the id {some(missing)}. Was it made for other data?")
    folds = np.where(fixed, ALWAYS_TRAIN, saved[ids].to_numpy())
    found = np.setdiff1d(folds, [ALWAYS_TRAIN, HOLDOUT])
    require(
        len(found) >= 2 and (found == np.arange(len(found))).all(),
        f"{path} must number two or more folds from 0 without gaps, but has {some(f'{f:g}' for f in found)}.",
    )
    torn = ids[pd.Series(folds).groupby(groups).transform("nunique").to_numpy() > 1]
    require(
        torn.empty,
        f"{path} puts rows with the same group, or the same or nearly the same text, in different folds, which would "
        f"leak: {some(torn)}.\nLeave out --data.folds_file to make a new split.",
    )
    return folds.astype(int)
