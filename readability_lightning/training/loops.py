"""Running a trained network in Lightning's `validate`, `test` or `predict` loop."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from lightning.pytorch import Trainer

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.targets import Target
from readability_lightning.nn.device import without_cudnn_attention
from readability_lightning.nn.network import Network
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.trainer import bare_trainer


@dataclass(frozen=True)
class Loop:
    name: str
    """The Trainer's method: validate, test or predict."""
    recipe: Recipe
    """Only its batch size and its `trainer` section matter."""

    @cached_property
    def trainer(self) -> Trainer:
        return bare_trainer(self.recipe.trainer)

    def predict(self, network: Network, target: Target, rows: Corpus) -> np.ndarray:
        """(N, K) on every rank, with NaN in rows that got no prediction."""
        task = self.recipe.task
        true, values = np.full((2, len(rows), len(target.columns)), np.nan)
        if self.name != "predict":
            true[rows.labelled] = target.parse(rows.take(rows.labelled))
        module = task.module_class(network, target, true, rows.kinds)
        datamodule = DataModule(self.recipe.data, network, [], task.encode(rows, network.spec), true)
        options = {"return_predictions": False} if self.name == "predict" else {"verbose": False}
        with without_cudnn_attention():
            getattr(self.trainer, self.name)(module, datamodule=datamodule, **options)
        values[module.latest.rows] = module.latest.values
        return values
