"""What `auto`'s child processes do. Each imports its libraries itself, so that no process has torch and XGBoost."""

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.training_settings import Objective
from readability_lightning.data.folds import Fold
from readability_lightning.data.pool import Pool
from readability_lightning.runs.folder import Run
from readability_lightning.runs.training_data import TrainingData


def features(recipe: Recipe, data: TrainingData, out: Run, folds: list[Fold], deadline: float) -> None:
    from readability_lightning.kinds.features.training import train

    train(recipe, data, out, folds, deadline)


def probe(recipe: Recipe, data: TrainingData, out: Run, int8: bool, deadline: float) -> None:
    from readability_lightning.kinds.probe.training import train

    train(recipe, data, out, int8, deadline)


def fine_tune(recipe: Recipe, data: TrainingData, out: Run, fold: Fold) -> None:
    from readability_lightning.kinds.network.training import train_here

    train_here(recipe, data, out, [fold], fold)


def pseudo_label(recipe: Recipe, data: TrainingData, out: Run, fold: Fold, teacher: Run, pool: Pool) -> None:
    from readability_lightning.kinds.student.pseudo_labelling import train

    train(recipe, data, teacher, pool, out, fold=fold)


def pretrain(recipe: Recipe, pool: Corpus, out: Run, objective: Objective) -> None:
    from readability_lightning.kinds.backbone.training import train_here

    texts = [pool.texts[document] for document in pool.documents()]
    train_here(recipe, pool if objective == "types" else texts, out, objective, None)
