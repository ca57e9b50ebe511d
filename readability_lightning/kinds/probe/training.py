"""Training a probe: encode every text once, then fit a linear head for each fold, and one on all rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from safetensors.numpy import load_file

from readability_lightning.core.cores import cores
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import HOLDOUT, Fold, training_rows, validation_rows
from readability_lightning.kinds.probe import ENCODER, HEAD, LEADING, ProbeDetails, ProbeKind
from readability_lightning.kinds.probe.context import Context, leading_components
from readability_lightning.kinds.probe.heads import FittedHead, Rows, head_alone, head_in_context
from readability_lightning.kinds.probe.opening import EVEN, OPENING_FIRST
from readability_lightning.kinds.probe.vectors import encode_rows
from readability_lightning.learners.linear import COPIES, MOST_COMPONENTS, Components, LinearHead
from readability_lightning.learners.perceptron import Perceptron
from readability_lightning.learners.side_by_side import Room, side_by_side
from readability_lightning.nn.frozen import FrozenEncoder
from readability_lightning.nn.network import Network, load_network, save_network
from readability_lightning.runs.atomic import write_arrays
from readability_lightning.runs.building import Work, building
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import backbone_weights
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData
from readability_lightning.training.fitting import pin_backbone_and_epochs
from readability_lightning.training.fold import build_network
from readability_lightning.training.trainer import bare_trainer
from readability_lightning.visuals.progress import progress_bar

MOST_DOUBLED_BYTES = 2e9
"""Larger vectors get no second copy that favours each text's opening."""


def train(recipe: Recipe, data: TrainingData, out: Run, int8: bool = False, deadline: float = math.inf) -> Run:
    recipe = pin_backbone_and_epochs(recipe, out, data.document_count)
    stage = backbone_weights(recipe.model.backbone) | ({"int8": True} if int8 else {})
    details, parents = ProbeDetails(head_on_all_rows=True), data.start_of(recipe)
    plan = plan_folds(
        ProbeKind.name, out, recipe.to_config(), data, data.every_fold, parents=parents, stage=stage, details=details
    )
    probe, used = Probe(recipe, data, out), data.folds != HOLDOUT
    if not out.started:
        probe.check()
    with building(plan) as work:
        if not out.finished:
            folds, true, groups = data.folds[used], data.true[used], data.split.groups[used]
            heads: list[Fold] = [*work.pending, "all"]
            rows = {
                k: Rows(data.target, true, groups, training_rows(folds, k), validation_rows(folds, k)) for k in heads
            }
            probe.fit(work, data.corpus.take(used), rows, int8, deadline)
    return out


@dataclass(frozen=True)
class Probe:
    """A probe that is to be fitted in the folder `out`, on the table's labels or on a teacher's."""

    recipe: Recipe
    data: TrainingData
    out: Run
    most_components: int = MOST_COMPONENTS

    @cached_property
    def encoder(self) -> Network:
        if (saved := self.out.path / ENCODER).exists():
            return load_network(self.recipe.task, saved, FrozenEncoder)
        return build_network(self.recipe, self.data, self.data.folds != HOLDOUT, FrozenEncoder).eval()

    def check(self) -> None:
        """Call this before the run is started, so that a mistake in the settings leaves no folder behind."""
        bare_trainer(self.recipe.trainer)
        _ = self.encoder

    def fit(
        self, work: Work, corpus: Corpus, rows: Mapping[Fold, Rows], int8: bool, deadline: float = math.inf
    ) -> None:
        """Encode the corpus once, and fit and save each fold's head on its `rows` of it."""
        encoder = self.encoder
        if not (saved := self.out.path / ENCODER).exists():
            save_network(encoder, saved)
        context = Context.of(self.data.task, corpus, encoder.spec)
        size = 4 * len(corpus) * encoder.backbone.state_count * encoder.backbone.width
        weightings = [] if context.features.size or size > MOST_DOUBLED_BYTES else [EVEN, OPENING_FIRST]
        vectors = encode_rows(work, self.recipe, corpus, encoder, weightings, int8, deadline)
        components = Components.learn(vectors[0], self.most_components)  # without labels, so all folds share them
        inputs, ids = list(map(components.of, vectors)), corpus.units["id"].to_numpy()
        leading = inputs[0][:, :0]
        # The smallest fold decides, so that the head on all rows is a model of the kind that was validated.
        fewest = len(corpus) - max(validation_rows(self.data.folds, k).sum() for k in self.data.every_fold)
        if context.layout.size and Perceptron.suits(self.data.target, fewest):
            # Saved once, since a resumed run could find components of other signs than its finished folds read.
            if not (file := self.out.path / LEADING).exists():
                write_arrays(file, leading_components(components, inputs[0]).arrays())
            leading = LinearHead(**load_file(file)).margins(vectors[0])

        def fit_fold(fold: Fold) -> FittedHead:
            own = rows[fold]
            return (
                head_in_context(own, inputs[0], leading, context) if context.features.size else head_alone(own, inputs)
            )

        with progress_bar("fitting", len(rows), "head", disable=self.recipe.trainer.quiet) as bar:
            for fold, head in side_by_side(fit_fold, list(rows), Room.on(cores(), COPIES * inputs[0].nbytes)):
                for name, arrays in (head.files | {HEAD: components.on_vectors(head.linear).arrays()}).items():
                    write_arrays(work.run.fold(fold).path / name, arrays)
                if fold in work.run.models:
                    work.finish_fold(fold, ids[rows[fold].check], head.predicted, penalty=head.penalty)
                bar.update()
