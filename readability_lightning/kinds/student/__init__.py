"""The kinds `pseudo-label` and `distill`: students, which are networks that learn from another run, their teacher.

A student learns *soft labels*: the teacher's predictions, used as if they were labels. It scores like any network.
"""

from dataclasses import dataclass

from readability_lightning.data.pool import PoolCounts
from readability_lightning.kinds.network import NetworkKind
from readability_lightning.runs.folder import Run


@dataclass(frozen=True)
class StudentDetails:
    pool: PoolCounts | None


class PseudoLabelKind(NetworkKind):
    name = "pseudo-label"


class DistillKind(NetworkKind):
    name = "distill"

    def score_caveats(self, run: Run) -> list[str]:
        twin = "This is the score of a twin, taught by that fold's teacher alone. New texts go to the full student."
        return [twin, *super().score_caveats(run)]


KINDS = [PseudoLabelKind(), DistillKind()]
