"""How long a candidate will take, from the survey and the size of the table."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from readability_lightning.core.candidate import Candidate
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.recipe import Recipe
from readability_lightning.kinds.auto.survey import Shape, Survey
from readability_lightning.learners.linear import COPIES, EIGH_THREADS, MOST_COMPONENTS, SAMPLE
from readability_lightning.learners.side_by_side import Room
from readability_lightning.training.batching import JOINED_ON_A_GPU

BYTES_A_TOKEN, TOKENS_A_SPAN = 4.5, 9
"""Typical of English. The second is for a span's two markers."""
MARGIN = 1.05
"""Work that misses the deadline adds nothing to the model, so estimates lean long."""
START = 12
"""Seconds for a child process to import its libraries and load a backbone."""
INT8_SETUP = 25_000
"""Making and checking an int8 encoder takes about as long as this many tokens take in float32."""
HEAD_PASSES = 15_000
"""Choosing one fold's head takes about this many operations, times its rows, inputs and outputs."""
PERCEPTRON_PASSES = 1e7
"""The perceptron in a head for spans takes about as long as this many operations on one core, times its rows."""
MOST_VECTOR_BYTES = 8e9
"""A probe holds its vectors in memory."""

# A fast GPU waits for the processor, which launches its kernels one by one. These were measured on an H100.
LAUNCHES = 7.5
"""A layer's training step takes this many times `Survey.latency`."""
OUTSIDE_LAYERS = 5
"""The rest of a step takes as long to launch as this many layers."""
RELATIVE_ATTENTION = 1.8
"""It takes this many times as long to launch."""
SMALL_KERNELS = 0.2
"""Whatever their size, kernels hold the GPU for this share of the time that launching them takes."""
GPU_START = 13
"""Further seconds to start CUDA, and to move a network to the GPU and back to disk."""
CORES_A_FOLD, LEAST_GPU_MEMORY = 2, 6
"""What each of the folds that share a GPU needs. The second is in GB, for a candidate that states less."""


class Load(NamedTuple):
    """The seconds for which a training keeps the device and, on a GPU, the processor busy."""

    computing: float
    launching: float

    def seconds(self, sharing: int = 1) -> float:
        """With this many trainings on the device. The two overlap, but not perfectly."""
        return math.hypot(self.launching, sharing * (self.computing + SMALL_KERNELS * self.launching))


@dataclass(frozen=True)
class Size:
    rows: int
    documents: int
    tokens: float

    @classmethod
    def of(cls, corpus: Corpus) -> "Size":
        texts = [corpus.texts[document] for document in corpus.units["document"].unique()]
        tokens = sum(len(text.encode(errors="surrogatepass")) for text in texts) / BYTES_A_TOKEN
        return cls(len(corpus), len(texts), tokens + (TOKENS_A_SPAN * len(corpus) if any(corpus.kinds) else 0))


@dataclass
class Estimates:
    survey: Survey
    table: Size
    pool: Size | None
    folds: int
    outputs: int
    """The classes, or 1."""
    corrections: dict[str, float] = field(default_factory=dict)
    """By method, how many times as long as estimated it was seen to take."""

    def shape(self, candidate: Candidate) -> Shape:
        whole = self.survey.shapes[candidate.recipe.model.backbone]
        return replace(whole, layers=candidate.recipe.model.layers or whole.layers)

    def seconds(self, candidate: Candidate, sharing: int = 1) -> float:
        """For a whole probe, or for one fold of a network on a device on which `sharing` folds train."""
        recipe, shape = candidate.recipe, self.shape(candidate)
        if candidate.method == "probe":
            seconds = self._probe(candidate)
        else:
            seconds = self._start + self._training(recipe, shape, self.table, validated=1 / self.folds).seconds(sharing)
        if candidate.method == "pseudo-label" and self.pool:
            labelling = self._reading(recipe, shape, self.pool) / self.survey.rate
            seconds += 2 * self._start + sharing * labelling + self._training(recipe, shape, self.pool).seconds(sharing)
        return MARGIN * seconds * self.corrections.get(candidate.method, 1.0)

    def pretraining(self, candidate: Candidate) -> float:
        assert self.pool
        return MARGIN * (self._start + self._training(candidate.recipe, self.shape(candidate), self.pool).seconds())

    def most_sharing(self, candidate: Candidate) -> int:
        """The folds that one GPU has room for, if a single fold would leave it waiting for the processor."""
        survey, load = self.survey, self._training(candidate.recipe, self.shape(candidate), self.table)
        if not survey.gpus or load.launching <= load.computing:
            return 1
        by_memory = survey.gpu_memory // max(candidate.rules.gpu_memory, LEAST_GPU_MEMORY)
        return max(1, int(min(by_memory, survey.cores // (CORES_A_FOLD * survey.gpus))))

    def in_int8(self, candidate: Candidate) -> bool:
        """Whether a probe saves more time by int8 than setting it up takes."""
        survey = self.survey
        return survey.int8 and self.table.tokens * (1 - survey.rate / survey.int8_rate) > INT8_SETUP

    def learn(self, candidate: Candidate, estimated: float, actual: float) -> None:
        self.corrections[candidate.method] = self.corrections.get(candidate.method, 1) * MARGIN * actual / estimated

    @property
    def _start(self) -> float:
        return START + (GPU_START if self.survey.gpus else 0)

    def _probe(self, candidate: Candidate) -> float:
        survey, table, shape = self.survey, self.table, self.shape(candidate)
        width, sample = shape.layers * shape.width, min(table.rows, SAMPLE)
        if 4 * table.rows * width > MOST_VECTOR_BYTES:
            return math.inf
        operations = self._reading(candidate.recipe, shape, table)
        encoding = operations / survey.rate
        if self.in_int8(candidate):
            encoding = operations / survey.int8_rate + encoding * INT8_SETUP / table.tokens
        # Each part's operations are divided by the cores that it uses.
        components = 2 * width * (sample**2 + table.rows * MOST_COMPONENTS) / survey.cores
        components += 20 * sample**3 / min(EIGH_THREADS, survey.cores)
        fitted = max(table.rows, min(5 * table.rows, 10_000))  # few rows are split several times
        spans = table.rows > table.documents
        outputs = 1 if spans else self.outputs  # spans' classes share one ridge regression
        inputs = min(sample, MOST_COMPONENTS)
        room = Room.on(survey.cores, COPIES * 4 * table.rows * inputs)
        head = HEAD_PASSES * outputs * fitted * inputs / room.threads + spans * PERCEPTRON_PASSES * table.rows
        heads = math.ceil((self.folds + 1) / room.at_once) * head
        return self._start + encoding + (components + heads) * survey.cores / survey.float_rate

    def _reading(self, recipe: Recipe, shape: Shape, size: Size) -> float:
        """The operations of one forward pass over the documents."""
        model, length = recipe.model, size.tokens / size.documents
        overlap = model.window / max(1, model.window - 2 * model.window_context) if length > model.window else 1
        return overlap * size.tokens * shape.operations(min(length, model.window))

    def _training(self, recipe: Recipe, shape: Shape, size: Size, validated: float = 0) -> Load:
        """`validated` is the share of the documents that is not trained on."""
        trainer, frozen = recipe.with_epochs_for(size.documents).trainer, recipe.model.frozen_layers or 0
        a_step = recipe.data.batch_size * int(str(trainer.others.get("accumulate_grad_batches", 1)))
        an_epoch = math.ceil((1 - validated) * size.documents / a_step)
        limits = (trainer.max_epochs or 0) * an_epoch, trainer.max_steps
        steps = min((limit for limit in limits if limit > 0), default=math.inf)
        # A backward pass takes twice a forward one, in the layers that train. Padding and the optimiser add a fifth.
        a_batch = (1 + 2 * max(0, 1 - frozen / shape.layers)) * (1.7 if recipe.awp.enabled else 1)
        passes = 1.2 * a_batch * (1 - validated) * steps / an_epoch
        every = recipe.validation.every
        checks = validated * (1 + steps / every) if isinstance(every, int) else min(0.2 * passes, validated * steps)
        layers = OUTSIDE_LAYERS + shape.layers * (RELATIVE_ATTENTION if shape.relative_attention else 1)
        batches = (a_batch * steps * a_step + checks * size.documents / JOINED_ON_A_GPU) / recipe.data.batch_size
        return Load(
            (passes + checks) * self._reading(recipe, shape, size) / self.survey.rate,
            batches * layers * LAUNCHES / 3 * self.survey.latency,  # a forward pass is a third of a step
        )
