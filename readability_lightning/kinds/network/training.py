"""Fine-tuning a network for each fold."""

from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import Fold
from readability_lightning.jobs import launch
from readability_lightning.kinds.network import NetworkKind
from readability_lightning.runs.building import Plan, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import backbone_weights
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.fold import FoldJob, check_trainable
from readability_lightning.training.trainer import bare_trainer


def train(recipe: Recipe, data: TrainingData, out: Run, models: list[Fold], at_once: int = 1) -> Run:
    """Train those of the folds `models` that are not finished, each in a child process, `at_once` at a time."""
    launch.check_launch(at_once)
    recipe, plan = _prepare(recipe, data, out, models)
    with building(plan, shared=True) as work:
        jobs = {f"Fold {fold}": FoldJob(recipe, data, fold, out.fold(fold)) for fold in work.pending}
        launch.launch(jobs, out.unfinished, at_once)
    return out


def train_here(recipe: Recipe, data: TrainingData, out: Run, models: list[Fold], fold: Fold) -> Run | None:
    """Train one of the folds `models` in this process. Every DDP rank calls this, and only the first gets the run."""
    first_rank = bare_trainer(recipe.trainer).is_global_zero
    recipe, plan = _prepare(recipe, data, out, models)
    with building(plan, shared=True, seals=first_rank) as work:
        if fold in work.pending:
            FoldJob(recipe, data, fold, out.fold(fold))()
    return out if first_rank else None


def _prepare(recipe: Recipe, data: TrainingData, out: Run, models: list[Fold]) -> tuple[Recipe, Plan]:
    recipe = pin_backbone_and_epochs(recipe, out, data.document_count)
    stage = backbone_weights(recipe.model.backbone)
    plan = plan_folds(
        NetworkKind.name, out, recipe.to_config(), data, models, parents=data.start_of(recipe), stage=stage
    )
    if not out.started:
        check_trainable(recipe, data)
    return recipe, plan
