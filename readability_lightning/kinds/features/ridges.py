"""The first level of a `features` model: ridge regressions on a view's n-grams and counts."""

import math

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from readability_lightning.core.targets import rated_alike
from readability_lightning.data.folds import inner_splits
from readability_lightning.learners.linear import LinearHead

PENALTIES = (100, 30, 10, 3, 1, 0.3, 0.1)
"""Those that the ridge regressions try, strongest first."""
ENOUGH_ROWS = 40_000
"""About this many rows choose a penalty and train the trees. All rows train the ridge regressions."""
MOST_DUAL_ROWS = 3000
"""Up to this many rows, a ridge can be solved from the products of the rows, at once for all traits."""


def fit_view(
    matrix: sparse.csr_array,
    owners: np.ndarray,
    true: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
    gram: np.ndarray | None,
) -> tuple[LinearHead, np.ndarray]:
    """The ridge, and the outputs (N, K) of ridges that left rows out. They are NaN outside `rows`, or enough of those.

    A document's label is the mean of its rows' labels.
    """
    weight, bias = np.zeros((true.shape[1], matrix.shape[1]), dtype=np.float32), np.zeros(true.shape[1])
    outputs = np.full(true.shape, np.nan)
    for rated, columns in rated_alike(np.where(rows[:, None], true, np.nan)):
        ridge, unseen = _fit_ridge(matrix, owners, true[:, columns], groups, rated, gram)
        if (lacking := rows & ~rated).any():
            unseen[lacking] = ridge.margins(matrix[owners[lacking]])
        weight[columns], bias[columns], outputs[:, columns] = *ridge, unseen
    return LinearHead(weight, bias), outputs


def _fit_ridge(
    matrix: sparse.csr_array,
    owners: np.ndarray,
    true: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
    gram: np.ndarray | None,
) -> tuple[LinearHead, np.ndarray]:
    texts, first = np.unique(owners[rows], return_index=True)
    inputs, labels = matrix[texts], pd.DataFrame(true[rows]).groupby(owners[rows]).mean().to_numpy()
    splits = inner_splits(groups[rows][first], every_row=True)
    splits = splits[: math.ceil(len(splits) * ENOUGH_ROWS / rows.sum())]

    def ridge(penalty: float, fit: np.ndarray | slice) -> LinearHead:
        if gram is None:
            return _ridge(inputs[fit], labels[fit], penalty)
        return _dual_ridge(inputs[fit], gram[np.ix_(texts[fit], texts[fit])], labels[fit], penalty)

    def outputs(penalty: float, fit: np.ndarray, check: np.ndarray) -> np.ndarray:
        return ridge(penalty, fit).margins(inputs[check])

    errors: list[float] = []
    stride = math.ceil(len(texts) / ENOUGH_ROWS)  # with many texts, some of one split are enough to choose the penalty
    choosing = [(fit[::stride], check[::stride]) for fit, check in splits[: 1 + 2000 // len(texts)]]
    for penalty in PENALTIES:
        errors.append(sum(((outputs(penalty, fit, check) - labels[check]) ** 2).sum() for fit, check in choosing))
        if errors[-1] > min(errors):  # past the best, and weaker penalties are slower to fit
            break
    best, unseen = PENALTIES[int(np.argmin(errors))], np.full((matrix.shape[0], true.shape[1]), np.nan)
    for fit, check in splits:
        unseen[texts[check]] = outputs(best, fit, check)
    return ridge(best, slice(None)), unseen[owners]


def _ridge(inputs: sparse.csr_array, labels: np.ndarray, penalty: float) -> LinearHead:
    from sklearn.linear_model import Ridge

    # On a very large table, the last iterations would take minutes and change little.
    ridge = Ridge(penalty, solver="lsqr", tol=1e-4, max_iter=int(np.clip(3e9 / (1 + inputs.size), 40, 2000))).fit(
        inputs, labels
    )
    return LinearHead(ridge.coef_.reshape(labels.shape[1], -1), np.reshape(ridge.intercept_, -1))


def gram_of(matrix: sparse.csr_array) -> np.ndarray:
    """(N, N) the products of its rows. Columns that many rows use multiply far faster as a dense array."""
    full = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0.05 * matrix.shape[0]
    dense, rest = matrix[:, full].toarray(), matrix[:, ~full]
    return np.asarray(dense @ dense.T + (rest @ rest.T).toarray(), dtype=float)


def _dual_ridge(inputs: sparse.csr_array, gram: np.ndarray, labels: np.ndarray, penalty: float) -> LinearHead:
    """The same as `_ridge`."""
    means, level = gram.mean(0), labels.mean(0)
    centred = gram - means - (means - means.mean())[:, None]
    centred[np.diag_indices(len(gram))] += penalty
    shares = linalg.cho_solve(linalg.cho_factor(centred, overwrite_a=True), labels - level)
    return LinearHead((inputs.T @ shares.astype(np.float32)).T, level - means @ shares)
