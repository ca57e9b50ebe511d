"""Training a `features` run: count every text once, then fit a model for each fold."""

import math
import time
from dataclasses import asdict
from typing import Any

import numpy as np

from readability_lightning.core.cores import cores
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import HOLDOUT, Fold, inner_splits, training_rows, validation_rows
from readability_lightning.kinds import load
from readability_lightning.kinds.features import VOCABULARY, FeaturesDetails, FeaturesKind, classes_for
from readability_lightning.kinds.features.model import Model
from readability_lightning.kinds.features.ridges import MOST_DUAL_ROWS, gram_of
from readability_lightning.learners.side_by_side import Room, side_by_side
from readability_lightning.learners.trees import import_xgboost
from readability_lightning.runs.building import Work, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.importances import write_importances
from readability_lightning.runs.lineage import embed
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.visuals.progress import progress_bar

BYTES_A_CHARACTER, BYTES_A_TAGGED_CHARACTER = 20, 80
"""About the memory that fitting one fold takes, for each character of the texts. The second is for tagging clauses."""


def train(
    recipe: Recipe, data: TrainingData, out: Run, folds: list[Fold] | None = None, deadline: float = math.inf
) -> Run:
    """Of the recipe, only the `data` section and `model.start_from` matter.

    By default every fold is trained. After the first few, those that would end after the `deadline` are left out.
    """
    check_trainable(data)
    parents = data.start_of(recipe)
    source = load(parents[0]) if parents else None
    if source:
        source.import_libraries()  # on macOS, torch crashes if XGBoost loads first
        problems = set(source.screen(data.corpus).units["problem"]) - {""}
        require(not problems, f"{source.run.path} cannot score every row of this table: {min(problems, default='')}.")
    import_xgboost()
    details = FeaturesDetails(data.language, data.kinds, data.essays)
    config = {"task": recipe.task.name, "data": asdict(recipe.data.with_absolute_paths())}
    plan = plan_folds(FeaturesKind.name, out, config, data, folds or data.every_fold, parents=parents, details=details)
    with building(plan) as work:
        if not out.finished:
            embed(out, parents)
            _fit_folds(work, data, details, source, recipe.trainer.quiet, deadline)
    return out


def check_trainable(data: TrainingData) -> None:
    """What would fail later is refused before a folder is made."""
    for fold in data.every_fold:
        inner_splits(data.split.groups[training_rows(data.folds, fold)])


def _fit_folds(
    work: Work, data: TrainingData, details: FeaturesDetails, source: Scorer | None, quiet: bool, deadline: float
) -> None:
    run, used, model_class = work.run, data.folds != HOLDOUT, classes_for(data.target)[1]
    corpus, true, folds, groups = data.corpus.take(used), data.true[used], data.folds[used], data.split.groups[used]
    with progress_bar("fitting", len(work.pending), "fold", disable=quiet) as bar:
        inputs = _inputs(run, data.target, details, corpus, groups)
        if source:
            values = work.once("inherited", lambda: {"values": source.values(corpus)})["values"]
            inputs = inputs._replace(inherited=source.target.to_margin(values))

        def fit(fold: Fold) -> tuple[Any, np.ndarray]:
            model = model_class.fit(data.target, inputs, true, groups, training_rows(folds, fold))
            return model, model.predict(inputs)

        each = BYTES_A_CHARACTER if model_class is Model else BYTES_A_TAGGED_CHARACTER
        room = Room.on(cores(), each * sum(map(len, corpus.texts)))
        while batch := work.pending[: room.at_once]:
            started = time.time()
            for fold, (model, predicted) in side_by_side(fit, batch, room):
                model.save(run.fold(fold).path)
                check = validation_rows(folds, fold)
                record = {"rounds": model.trees.rounds} if model_class is Model else {}
                work.finish_fold(fold, data.ids[used][check], predicted[check], **record)
                bar.update()
            if time.time() + 1.3 * (time.time() - started) > deadline:  # the results take some time too
                work.drop_pending()
                break
    if model_class is Model:
        models = [Model.load(data.target, run.fold(fold).path) for fold in run.models]
        write_importances(run, models[0].feature_names(inputs), [model.trees.gains() for model in models])


def _inputs(run: Run, target: Target, details: FeaturesDetails, corpus: Corpus, groups: np.ndarray) -> Any:
    encoder_class = classes_for(target)[0]
    views = encoder_class.count(corpus, details)
    if not (run.path / VOCABULARY).exists():
        encoder_class.learn(details, corpus, views, groups).save(run.path)
    inputs = encoder_class.load(details, run.path).encode(corpus, views)
    if (details.paragraphs or len(target.parts) > 1) and len(corpus) <= MOST_DUAL_ROWS:
        return inputs._replace(gram=gram_of(inputs.linear[0]))
    return inputs
