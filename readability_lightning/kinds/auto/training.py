"""Spending a time budget: the cheapest model first, then the best candidates that fit, blending after each."""

import logging
import math
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial

from readability_lightning.core.candidate import Candidate
from readability_lightning.core.errors import Failure, UserError, require
from readability_lightning.core.recipe import Recipe
from readability_lightning.data.folds import HOLDOUT, Fold
from readability_lightning.data.pool import Pool
from readability_lightning.jobs import launch
from readability_lightning.kinds.auto import AutoKind, duration, jobs
from readability_lightning.kinds.auto.estimates import START, Estimates, Size
from readability_lightning.kinds.auto.long_texts import CheckedRates, fit_rates
from readability_lightning.kinds.auto.members import FOLDER, finished_members, part_folder
from readability_lightning.kinds.auto.planning import Progress, Step, plan_steps
from readability_lightning.kinds.auto.publishing import publish
from readability_lightning.kinds.auto.survey import survey
from readability_lightning.kinds.features.training import check_trainable
from readability_lightning.runs.building import Plan, start
from readability_lightning.runs.claim import check_same, run_lock, working_on
from readability_lightning.runs.folder import Run
from readability_lightning.runs.planning import plan_folds
from readability_lightning.runs.training_data import TrainingData

log = logging.getLogger(__name__)

OVERTIME = 0.05
"""The share of the budget by which a member that is nearly done may overrun it."""


def train(
    base: Recipe,
    candidates: Sequence[Candidate],
    data: TrainingData,
    pool: Pool | None,
    out: Run,
    deadline: float,
    settings: Mapping[str, object],
) -> Run:
    """Add members to `out` until the deadline.

    Args:
        base: The recipe of the user's own settings.
        candidates: The most promising first.
        data: The rows and folds that all members share.
        pool: Unlabelled documents, for the candidates that need them.
        out: The folder to write or add to.
        deadline: A `time.time()`. Work passes it only until there is a first model.
        settings: Those that the user gave outside `data`. Once a network has finished, they may not change.
    """
    check_trainable(data)
    config = {"task": data.task.name, "data": asdict(base.data.with_absolute_paths())}
    plan = plan_folds(AutoKind.name, out, config, data, data.every_fold, stage=settings)
    with run_lock(out):
        if out.started:
            found = out.manifest
            settled = _has_network(out) or "model.start_from" in {*found.stage, *settings}
            stage = plan.manifest.stage if settled else found.stage
            planned = replace(plan.manifest, models=found.models, parents=found.parents, stage=stage)
            check_same(out, planned, config, data.task)
        else:
            start(plan)
    with working_on(out.path):
        search = _Search(plan, data, pool, deadline, overtime=OVERTIME * (deadline - time.time()))
        search.publish()  # a member may have finished just before a kill
        for candidate in candidates:
            if candidate.method == "features":
                search.add_features(candidate)
        search.add_networks([candidate for candidate in candidates if candidate.backbone], base)
        shutil.rmtree(out.unfinished, ignore_errors=True)
    if not out.finished:
        raise Failure("No model could be trained, for the reasons above. Put those right, or give more --time.")
    require(
        not (settings and search.refused) or _has_network(out),
        f"No network could be trained with your settings, for the reasons above. {out.path} scores without one.\n"
        "Correct them, and repeat the command.",
    )
    return out


def _has_network(out: Run) -> bool:
    return any("model" in member.parts[0].config for member in finished_members(out).values())


@dataclass
class _Search:
    plan: Plan
    data: TrainingData
    pool: Pool | None
    deadline: float
    overtime: float
    reserve: float = 1
    """Seconds that are kept for the last blend."""
    given_up: set[str] = field(default_factory=set)
    """The names of those that failed, with all their layers. This command does not try them again."""
    stopped: set[str] = field(default_factory=set)
    """Those that ran out of time."""
    alone: set[str] = field(default_factory=set)
    """Those whose folds may not share a GPU."""
    refused: bool = False
    """Whether one failed in a way that the user's settings may have caused."""

    @property
    def out(self) -> Run:
        return self.plan.run

    @property
    def left(self) -> float:
        return self.deadline - self.reserve - time.time()

    @cached_property
    def _rates(self) -> CheckedRates | None:
        return fit_rates(self.data)

    def publish(self) -> None:
        if members := list(finished_members(self.out).values()):
            rates, started = self._rates, time.time()
            publish(self.plan, self.data, members, rates)
            self.reserve = 1 + 1.5 * (time.time() - started)
            metrics = self.out.metrics
            metric = "f1" if "f1" in metrics else self.data.target.metric
            log.info("%s can score now. Its out-of-fold %s is %.4f.", self.out.path, metric, metrics[metric])

    def add_features(self, candidate: Candidate) -> None:
        member = finished_members(self.out).get(candidate.name)
        folds = [fold for fold in self.data.every_fold if not member or fold not in member.folds]
        if folds and (not self.out.finished or self.left > 0):
            start = candidate.recipe.model.start_from
            also = f", and the predictions of {start}" if start else ""
            log.info("Training %s, a model on counts and n-grams%s.", candidate.name, also)
            part = part_folder(self.out, candidate.name, folds[0])
            folds, deadline = part.models if part.started else folds, self.deadline - self.reserve
            self._run(
                candidate, {part.path.name: partial(jobs.features, candidate.recipe, self.data, part, folds, deadline)}
            )

    def add_networks(self, candidates: list[Candidate], base: Recipe) -> None:
        candidates = self._for_these_texts(candidates)
        if candidates and self.left < 2 * START:
            log.info("No time is left for a network.")
            return
        if not candidates or not (estimates := self._estimates(candidates, base)):
            return
        usable: list[Candidate] = []
        for candidate in filter(estimates.survey.allows, candidates):
            if not any(map(candidate.repeats, usable)):
                usable.append(candidate)
        shown: list[tuple[str, Fold]] = []
        while steps := self._steps(usable, estimates, self.left):
            if (planned := [(step.candidate.name, fold) for step in steps for fold in step.folds]) != shown:
                log.info("\nPlan for the %s left:%s", duration(self.left), "".join(f"\n  {step}" for step in steps))
            done = self._take(steps[0], estimates)
            shown = planned[done:]
        if wanted := self._steps(usable, estimates, math.inf):
            log.info("\nWith more time, the next member would be %s.", wanted[0])

    def _for_these_texts(self, candidates: list[Candidate]) -> list[Candidate]:
        english, essays = self.data.language == "en", self.data.essays
        if not english and any(candidate.rules.english is False for candidate in candidates):
            log.info("The texts do not look like English, so multilingual backbones are used.")
        suited = [c for c in candidates if c.rules.english in (None, english) and c.rules.essays in (None, essays)]
        return [candidate for candidate in suited if self.pool or not candidate.needs_pool]

    def _estimates(self, candidates: list[Candidate], base: Recipe) -> Estimates | None:
        backbones = [(candidate.recipe.model.backbone, candidate.rules.gpu_memory) for candidate in candidates]
        on_cpu = base.trainer.others.get("accelerator") == "cpu"
        try:
            found = survey(backbones, on_cpu, self.out.unfinished, time.time() + self.left)
        except Failure as error:
            log.warning("Skipping every network. %s", error)
            return None
        log.info("This machine: %s, %.0f GFLOP/s in %s.", found.description, found.rate / 1e9, found.precision)
        for reason in found.unavailable.values():
            log.warning("Skipped: %s", reason)
            self.refused |= "model.backbone" in self.plan.manifest.stage
        if self.plan.manifest.stage.keys() & {"trainer.devices", "trainer.strategy"}:  # each fold gets those devices
            found, self.alone = replace(found, gpus=min(1, found.gpus)), {candidate.name for candidate in candidates}
        table, pool = (
            Size.of(self.data.corpus.take(self.data.folds != HOLDOUT)),
            self.pool and Size.of(self.pool.corpus),
        )
        outputs = self.data.true.shape[1] // len(self.data.target.parts)  # traits share their heads' work
        return Estimates(found, table, pool, len(self.data.every_fold), outputs)

    def _steps(self, candidates: list[Candidate], estimates: Estimates, seconds: float) -> list[Step]:
        runs = [Run(path) for path in (self.out.path / FOLDER).glob("*")]
        progress = Progress(
            {name: member.folds for name, member in finished_members(self.out).items()},
            started=frozenset(run.path.name for run in runs if run.started and not run.finished),
            stopped=frozenset(self.stopped),
            pretrained=frozenset(run.path.name.removesuffix("-backbone") for run in runs if run.finished),
            alone=frozenset(self.alone),
        )
        return plan_steps(
            [c for c in candidates if c.with_layers(None).name not in self.given_up], estimates, progress, seconds
        )

    def _take(self, step: Step, estimates: Estimates) -> int:
        """Train a probe, or as many of a network's folds as run side by side. Returns the number of folds."""
        candidate, devices = step.candidate, max(1, estimates.survey.gpus)
        folds = step.folds if candidate.method == "probe" else step.folds[: step.sharing * devices]
        log.info("\nTraining %s%s.", candidate.name, "" if candidate.method == "probe" else f", folds {folds}")
        precision, backbone = estimates.survey.precision, part_folder(self.out, f"{candidate.name}-backbone")
        if objective := candidate.rules.pretrain:
            assert self.pool
            job = partial(
                jobs.pretrain, _in(precision, candidate.recipe, backbone), self.pool.corpus, backbone, objective
            )
            if not backbone.finished and not self._run(candidate, {backbone.path.name: job}):
                return 0
        recipe = candidate.recipe.with_backbone(str(backbone.path.absolute())) if objective else candidate.recipe
        work: dict[str, launch.Job] = {}
        for fold in folds[:1] if candidate.method == "probe" else folds:
            part = part_folder(self.out, candidate.name, fold)
            work[part.path.name] = self._job(candidate, _in(precision, recipe, part), part, fold, estimates)
        sharing = math.ceil(len(work) / devices)
        started, estimated = time.time(), estimates.seconds(candidate, sharing)
        # The time of a short member is mostly imports, and that of a continued one only a part of the whole.
        telling = estimated > 5 * START and not any(part_folder(self.out, candidate.name, k).started for k in folds)
        finished = self._run(candidate, work, shared=sharing > 1)
        if telling and finished:
            estimates.learn(candidate, estimated, time.time() - started)
        elif telling and candidate.name in self.stopped:  # it needed more than was left
            estimates.learn(candidate, estimated, 1.2 * (self.deadline + self.overtime - started))
        return len(folds)

    def _job(self, candidate: Candidate, recipe: Recipe, part: Run, fold: Fold, estimates: Estimates) -> launch.Job:
        if candidate.method == "probe":
            int8 = bool(part.manifest.stage.get("int8")) if part.started else estimates.in_int8(candidate)
            return partial(jobs.probe, recipe, self.data, part, int8, self._latest)
        if candidate.teacher and self.pool:
            teacher = finished_members(self.out)[candidate.teacher].part_with(fold)
            return partial(jobs.pseudo_label, recipe, self.data, part, fold, teacher, self.pool)
        return partial(jobs.fine_tune, recipe, self.data, part, fold)

    @property
    def _latest(self) -> float:
        """When work is stopped. Without a model yet, it goes on."""
        return self.deadline + self.overtime - self.reserve if self.out.finished else math.inf

    def _run(self, candidate: Candidate, work: Mapping[str, launch.Job], shared: bool = False) -> bool:
        """Run the jobs side by side. Returns whether all finished. What did is blended in.

        Folds that `shared` a GPU may fail for want of memory, so they get another try, alone.
        """
        before, finished = finished_members(self.out), False
        begun = [str(part) for name in work if Run(part := self.out.path / FOLDER / name).started]
        try:
            launch.launch(work, self.out.unfinished, len(work), self._latest)
            finished = True
        except launch.OutOfTime:
            self.stopped.add(candidate.name)
            log.warning("\nStopped %s, which would not end in time. Its work so far is kept.", candidate.name)
        except Failure as error:
            if not shared or isinstance(error, UserError):
                self._give_up(candidate, error, begun)
            else:
                log.warning("\n%s\nThe unfinished folds will train one at a time on each GPU.", error)
                self.alone.add(candidate.name)
        if finished_members(self.out) != before:
            self.publish()
        return finished

    def _give_up(self, candidate: Candidate, error: Failure, begun: list[str]) -> None:
        log.warning("\nSkipped %s. %s", candidate.name, error)
        if begun:
            log.warning("To start it afresh, delete %s.", ", ".join(begun))
        self.given_up.add(candidate.with_layers(None).name)
        self.refused |= isinstance(error, UserError)


def _in(precision: str, recipe: Recipe, part: Run) -> Recipe:
    """A precision that the user set stays, and so does that of a part that has started."""
    chosen = part.config["trainer"].get("precision") if part.started else recipe.trainer.precision or precision
    return replace(recipe, trainer=replace(recipe.trainer, precision=chosen))
