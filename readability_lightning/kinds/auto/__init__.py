"""The kind `auto`: a blend that grows. Its *members* are the models that it has trained, each a finished run.

Unlike any other run, its own files are replaced whenever a member finishes. The members are never edited.
"""

import shlex
from dataclasses import dataclass

from readability_lightning.kinds import load_parents
from readability_lightning.kinds.auto.long_texts import RateDetails, RateScorer
from readability_lightning.kinds.blend import BlendDetails, BlendKind, BlendScorer
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.runtime import Runtime


@dataclass(frozen=True)
class Standing:
    """How one member did."""

    name: str
    folds: int
    score: float
    """Out of fold, on the rows of its own folds."""
    behind: float
    """How much better the blend is on those rows."""
    weight: float
    seconds: float | None


@dataclass(frozen=True)
class AutoDetails(BlendDetails, RateDetails):
    ranking: list[Standing]
    """Every member, the closest to the blend first."""


class AutoScorer(RateScorer, BlendScorer):
    pass


class AutoKind(BlendKind):
    name = "auto"

    def load(self, run: Run, runtime: Runtime) -> AutoScorer:
        return AutoScorer(run, load_parents(run, runtime))

    def score_caveats(self, run: Run) -> list[str]:
        return [
            f"{member.name} has {member.folds} of the {len(run.models)} folds, so this score lacks some of its gain."
            for member in run.details(AutoDetails).ranking
            if member.weight and member.folds < len(run.models)
        ]

    def notes(self, run: Run) -> list[str]:
        lines = ["", f"{run.target.metric:>10}{'behind':>9}{'weight':>8}{'folds':>7}{'time':>9}  member"]
        for member in run.details(AutoDetails).ranking:
            lines.append(
                f"{member.score:>10.4f}{member.behind:>+9.4f}{member.weight:>8.2f}{member.folds:>7}"
                f"{duration(member.seconds or 0):>9}  {member.name}"
            )
        return [*lines, "The model is the members' weighted mean. `behind` is a member's gap to it on the same rows."]

    def next_steps(self, run: Run) -> dict[str, str]:
        return super().next_steps(run) | {
            "Ship it": f"readability-lightning export {shlex.quote(str(run.path))} --int8 --out model",
            "Improve it": "repeat the command; it adds to this folder for as long as --time says",
        }

    def tables(self, run: Run) -> dict[str, list[dict[str, object]]]:
        return {"Members": [vars(member) for member in run.details(AutoDetails).ranking]}


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


KINDS = [AutoKind()]
