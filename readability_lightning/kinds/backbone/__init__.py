"""The kind `backbone`: a transformers model that `pretrain` adapted. It scores nothing; other runs start from it."""

import shlex
from typing import NoReturn

from readability_lightning.core.errors import UserError
from readability_lightning.kinds import Kind
from readability_lightning.runs.folder import Run
from readability_lightning.scoring.runtime import Runtime


class BackboneKind(Kind):
    name = "backbone"

    def load(self, run: Run, runtime: Runtime) -> NoReturn:
        raise UserError(f"{run.path} is a backbone, which scores nothing. Use it as --model.backbone.")

    def next_steps(self, run: Run) -> dict[str, str]:
        return {"Train on it": f"--model.backbone {shlex.quote(str(run.path))}"}


KINDS = [BackboneKind()]
