"""Blend weights: at least 0 each, and 1 in sum. `predicted` is (members, N, K)."""

import warnings

import numpy as np

from readability_lightning.core.targets import Target

LEAST_WEIGHT = 0.05
"""Less would hardly change a score, but would still take its member's time to compute."""


def mix(weights: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.tensordot(weights, predicted, axes=1)


def exact_weights(target: Target, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The best weights for the headline metric. Its mean loss is convex in them, so a local optimum is the optimum."""
    from scipy.optimize import minimize

    equal = np.full(len(predicted), 1 / len(predicted))
    scale = target.losses(true, mix(equal, predicted)).mean() or 1.0  # the solver's tolerance is absolute
    result = minimize(
        lambda weights: target.losses(true, mix(weights, predicted)).mean() / scale,
        equal,
        method="SLSQP",
        jac="3-point",
        bounds=[(0, 1)] * len(equal),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    weights = np.where(result.x > 1e-9, result.x, 0)
    return weights / weights.sum()


def weights_with_gaps(target: Target, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The best weights where some members lack rows, which are NaN. Every row that can say something is used.

    The members with the most rows are weighed first. Their mix is then weighed against those with the next most rows,
    on the rows that all of these have. Without such rows, they get no weight. One below `LEAST_WEIGHT` becomes 0.
    """
    has = ~np.isnan(predicted[:, :, 0])
    weights, shared = np.zeros(len(predicted)), np.ones(len(true), dtype=bool)
    for count in np.unique(has.sum(1))[::-1]:
        new, used = has.sum(1) == count, weights > 0
        shared &= has[new].all(0)
        if used.any() and not shared.any():
            break
        so_far = [mix(weights[used], predicted[used])] if used.any() else []
        rivals = np.array([*so_far, *predicted[new]])[:, shared]
        shares = exact_weights(target, true[shared], rivals) if shared.any() else np.ones(len(rivals))
        shares = np.where(shares >= min(LEAST_WEIGHT, shares.max()), shares, 0)
        weights, weights[new] = weights * shares[0], shares[len(so_far) :]
        weights /= weights.sum()
    return weights


def weights_for_fold(
    target: Target, true: np.ndarray, predicted: np.ndarray, able: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """`weights_with_gaps` on the mask `rows`, for the mask of members `able`, which have the fold. The rest get 0."""
    weights = np.zeros(len(predicted))
    weights[able] = weights_with_gaps(target, true[rows], predicted[able][:, rows])
    return weights


def searched_weights(target: Target, true: np.ndarray, predicted: np.ndarray, metric: str, trials: int) -> np.ndarray:
    """The published Gaussian-process search, which also serves metrics that are not smooth."""
    import optuna

    names = [str(member) for member in range(len(predicted))]

    def normalised(raw: list[float]) -> np.ndarray:
        return np.array(raw) / sum(raw) if any(raw) else np.full(len(raw), 1 / len(raw))

    def objective(trial: optuna.Trial) -> float:
        mixed = mix(normalised([trial.suggest_float(name, 0, 1) for name in names]), predicted)
        refitted = target.with_errors(true, mixed, np.arange(len(true)))  # its cut points are one member's
        value = target.headline(true, mixed) if metric == target.metric else refitted.other_metrics(true, mixed)[metric]
        return target.directions[metric] * (value or 0.0)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0, deterministic_objective=True))
        for start in [np.ones(len(names)), *np.eye(len(names))]:  # never worse than the mean, or any one member
            study.enqueue_trial(dict(zip(names, start.tolist(), strict=True)))
        study.optimize(objective, n_trials=1 + len(names) + trials)
    return normalised([study.best_params[name] for name in names])
