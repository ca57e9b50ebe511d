"""Pre-training a backbone: masked-language modelling, or tagging spans by type."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from readability_lightning.core.corpus import Example
from readability_lightning.core.task import Blueprint
from readability_lightning.core.tokenizer import Tokenizer
from readability_lightning.data.masking import choose_masked, corrupt
from readability_lightning.data.windows import plan_windows
from readability_lightning.nn import pretrained
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.families import family_of
from readability_lightning.nn.tagging import UNSCORED, OwnHead, Tagger, has_masked_lm, new_head
from readability_lightning.training.cli import TrainingCLI
from readability_lightning.training.datamodule import DataModule
from readability_lightning.training.module import Learner


class TaggerModule(Learner):
    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        return {"cross_entropy": self.network(batch)}


class MaskedData(DataModule):
    """Hides other tokens in each epoch."""

    def __init__(self, cli: TrainingCLI, network: Tagger, examples: list[Example], rate: float, spans: tuple[int, int]):
        super().__init__(cli.data_settings, network, examples, [], None, cli.config.seed_everything)
        self.rate, self.spans = rate, spans

    def _masked(self, document: int, epoch: int) -> Example:
        example, random = self.training[document], np.random.default_rng([self.seed, epoch, document])
        chosen = choose_masked(len(example.tokens), self.rate, self.spans, random)
        tokens = corrupt(example.tokens, chosen, self.network.blueprint.tokenizer, random)
        return replace(
            example, tokens=tokens, features={"labels": np.where(chosen, example.features["labels"], UNSCORED)}
        )


def build_tagger(cli: TrainingCLI, tokenizer: Tokenizer, tags: int | None) -> tuple[Tagger, Any]:
    """The network, and the model in it that will be saved. Without `tags` it predicts tokens."""
    settings = cli.model_settings
    config = pretrained.load_config(settings.backbone, settings.backbone_dropout)
    own_head = tags is None and has_masked_lm(config)
    torch.manual_seed(cli.config.seed_everything)
    model, missing = pretrained.load_whole(settings.backbone, config, masked_lm=own_head)
    head = nn.Linear(config.hidden_size, tags) if tags else OwnHead(model) if own_head else new_head(model)
    if own_head and not missing and not family_of(config).deberta_head:  # the head's rate is for one with much to learn
        settings = replace(settings, head_lr=settings.lr)
    network = Tagger(model, Blueprint(settings, 0, {}, tokenizer), head)
    network.backbone.prepare_training(settings)
    return network, model


def pieces(network: Tagger, documents: list[tuple[np.ndarray, np.ndarray]]) -> list[Example]:
    """Tokens and their labels, cut to one window each, so that a book makes many batches and not one huge one."""
    capacity = network.blueprint.tokenizer.special.capacity(network.backbone.window)
    cut = [
        (tokens[start:end], labels[start:end].astype(np.int64))
        for tokens, labels in documents
        for start, end, *_ in plan_windows(len(tokens), capacity, 0)
    ]
    return [
        Example(tokens, np.array([row]), {"text": np.array([[0, len(tokens)]])}, {"labels": labels})
        for row, (tokens, labels) in enumerate(cut)
    ]
