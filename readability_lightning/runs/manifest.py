"""The manifest: what a run is. A finished run has it in run.json, and an unfinished one in plan.json."""

from dataclasses import dataclass, field

import msgspec

from readability_lightning.core.profile import NO_PROFILE, Profile
from readability_lightning.core.targets import Target
from readability_lightning.data.folds import Fold

FORMAT = 3
"""The version of the run folder's layout. `migrations` reads the earlier ones."""


@dataclass(frozen=True)
class Parent:
    """A run that this one was built on."""

    name: str
    """Its path at that time."""
    digest: str
    """A hash of its manifest, and so of all its files."""
    folder: str | None = None
    """Where in this run it is kept, if not in parents/0, parents/1 and so on."""


@dataclass(frozen=True, kw_only=True)
class ExportCheck:
    """How an export compared with its run. A drift is a root-mean-square difference ÷ the predictions' spread."""

    rows: int
    words: tuple[int, int]
    """The lengths of the shortest and the longest text that was compared."""
    drift: float
    largest: float
    """The largest difference in one number."""
    network_drift: float | None = None
    """If the run has trees, the drift of their inputs."""
    products: int | None = None
    """The backbones' matrix products, if int8 was asked for."""
    int8_products: int | None = None
    refused: list[tuple[float, float]] = field(default_factory=list)
    """Each larger share of int8 products that was tried, and its drift."""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    kind: str
    task: str
    models: list[Fold]
    """The folds that have a model. The model of a numbered fold has seen no label of that fold."""
    parents: list[Parent]
    stage: dict[str, object]
    """The command's own options. They are only compared, when the command is repeated."""
    data_hash: str | None = None
    folds_hash: str | None = None
    target: Target | None = None
    """None in a run that predicts nothing, such as a pre-trained backbone."""
    exported: bool = False
    details: dict[str, object] = field(default_factory=dict)
    """What only this kind of run stores. The file has these keys beside the others; `Run.details` gives them a type."""

    # The rest is filled in when the run finishes.
    training_mean: list[float] = field(default_factory=list)
    fold_means: dict[str, list[float]] = field(default_factory=dict)
    """By fold, the mean label of the rows that its model trained on."""
    profile: Profile = NO_PROFILE
    essays: bool = False
    """Whether the training texts' lengths bear on their labels, so that a long text is read whole."""
    usual_types: list[str] = field(default_factory=list)
    """The types of span that many training texts have, in their usual order."""
    unlabelled: list[str] = field(default_factory=list)
    """Ids of the rows that were left out for want of a label."""
    textless: list[str] = field(default_factory=list)
    """Ids of those left out for want of a text."""
    check: ExportCheck | None = None
    seconds: float | None = None
    """The wall-clock time of this run's own work, over all attempts that were not killed outright."""
    ancestor_seconds: dict[str, float | None] = field(default_factory=dict)
    """The same for each run that it was built on, directly or not, by digest."""
    versions: dict[str, str] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file, by its path in the run."""

    def baseline(self, fold: Fold) -> list[float]:
        """The guess that this fold's model must beat: the mean of its own training rows, or else of the run's."""
        return self.fold_means.get(str(fold), self.training_mean)

    @property
    def total_seconds(self) -> float | None:
        """With all its ancestors, each counted once. None if one of them recorded no time."""
        parts = [self.seconds, *self.ancestor_seconds.values()]
        return None if None in parts else sum(filter(None, parts))

    def to_json(self) -> dict[str, object]:
        content: dict[str, object] = msgspec.to_builtins(self)
        del content["details"]
        return content | self.details
