"""Pre-training a backbone: masked-language modelling, or tagging spans by type."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Trainer, seed_everything
from torch import Tensor, nn

from readability_lightning.core.corpus import Corpus, Example
from readability_lightning.core.model_spec import Fitted, ModelSpec
from readability_lightning.core.recipe import Recipe
from readability_lightning.core.tokenizer import Tokenizer
from readability_lightning.core.training_settings import Objective
from readability_lightning.data.masking import choose_masked, corrupt
from readability_lightning.data.windows import plan_windows
from readability_lightning.nn import pretrained
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.families import family_of
from readability_lightning.nn.tagging import UNSCORED, OwnHead, Tagger, has_masked_lm, new_head
from readability_lightning.runs.atomic import replacing
from readability_lightning.runs.folder import FoldFolder
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.fitting import fit
from readability_lightning.training.module import Learner
from readability_lightning.training.trainer import new_trainer, training_callbacks

MASKING = {"tokens": (0.15, (1, 1)), "spans": (0.4, (3, 15))}
"""For the objectives that mask: the share of the tokens to hide, and the shortest and longest run of them."""


@dataclass(frozen=True)
class PretrainingJob:
    """All that is needed to pre-train a backbone. Calling it trains, or continues; every DDP rank does so."""

    recipe: Recipe
    data: Corpus | list[str]
    """Typed spans to tag, or texts to mask."""
    objective: Objective
    masked_share: float | None
    folder: FoldFolder

    @property
    def window_count(self) -> int:
        """A rough count, at four characters a token. Each window is one training example."""
        data = self.data
        texts = [data.texts[document] for document in data.documents()] if isinstance(data, Corpus) else data
        return sum(1 + len(text) // (4 * self.recipe.model.window) for text in texts)

    def check(self) -> None:
        """Raise what the training would raise before its first step."""
        new_trainer(self.recipe.trainer, training_callbacks(self.recipe))
        self._assemble()

    def __call__(self) -> None:
        seed_everything(self.recipe.seed_everything, verbose=False)
        network, model, datamodule = self._assemble()

        def save(trainer: Trainer) -> dict[str, Any]:
            with replacing(self.folder.model) as draft:
                pretrained.save_backbone(model, self.recipe.model.backbone, draft)
            return {}

        recipe = self.recipe.with_epochs_for(self.window_count)
        fit(recipe, TaggerModule(network).train(), datamodule, self.folder, save)

    def _assemble(self) -> tuple[Tagger, Any, DataModule]:
        recipe = self.recipe
        pretrained.load_config(recipe.model.backbone, None)  # the clearest error for a wrong name
        tokenizer = pretrained.load_tokenizer(recipe.model.backbone)
        if isinstance(self.data, Corpus):
            documents = recipe.task.tag(self.data, tokenizer)
            network, model = build_tagger(recipe, tokenizer, 1 + int(np.max([tags.max() for _, tags in documents])))
            examples = pieces(network, documents)
            return network, model, DataModule(recipe.data, network, examples, [], None, recipe.seed_everything)
        network, model = build_tagger(recipe, tokenizer, None)
        examples = pieces(network, [(tokens, tokens) for tokens in tokenizer.encode(self.data)])
        rate, spans = MASKING[self.objective]
        return network, model, MaskedData(recipe, network, examples, self.masked_share or rate, spans)


class TaggerModule(Learner):
    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        return {"cross_entropy": self.network(batch)}


class MaskedData(DataModule):
    """Batches for masked-language modelling. Each epoch masks different tokens."""

    def __init__(self, recipe: Recipe, network: Tagger, examples: list[Example], rate: float, spans: tuple[int, int]):
        super().__init__(recipe.data, network, examples, [], None, recipe.seed_everything)
        self.rate, self.spans = rate, spans

    def _masked(self, document: int, epoch: int) -> Example:
        example, random = self.training[document], np.random.default_rng([self.seed, epoch, document])
        chosen = choose_masked(len(example.tokens), self.rate, self.spans, random)
        tokens = corrupt(example.tokens, chosen, self.network.spec.tokenizer, random)
        return replace(
            example, tokens=tokens, features={"labels": np.where(chosen, example.features["labels"], UNSCORED)}
        )


def build_tagger(recipe: Recipe, tokenizer: Tokenizer, tags: int | None) -> tuple[Tagger, Any]:
    """The network, and the model in it that will be saved. Without `tags` it predicts tokens."""
    settings = recipe.model
    config = pretrained.load_config(settings.backbone, settings.backbone_dropout)
    own_head = tags is None and has_masked_lm(config)
    torch.manual_seed(recipe.seed_everything)
    model, missing = pretrained.load_whole(settings.backbone, config, masked_lm=own_head)
    head = nn.Linear(config.hidden_size, tags) if tags else OwnHead(model) if own_head else new_head(model)
    if own_head and not missing and not family_of(config).deberta_head:  # the head's rate is for one with much to learn
        settings = replace(settings, head_lr=settings.lr)
    network = Tagger(model, ModelSpec(settings, 0, Fitted(), tokenizer), head)
    network.backbone.prepare_training(settings)
    return network, model


def pieces(network: Tagger, documents: list[tuple[np.ndarray, np.ndarray]]) -> list[Example]:
    """Tokens and their labels, cut to one window each, so that a book makes many batches and not one huge one."""
    capacity = network.spec.tokenizer.special.capacity(network.backbone.window)
    cut = [
        (tokens[start:end], labels[start:end].astype(np.int64))
        for tokens, labels in documents
        for start, end, *_ in plan_windows(len(tokens), capacity, 0)
    ]
    return [
        Example(tokens, np.array([row]), {"text": np.array([[0, len(tokens)]])}, {"labels": labels})
        for row, (tokens, labels) in enumerate(cut)
    ]
