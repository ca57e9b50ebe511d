"""Readability regression, and rating essays: one number for a whole text, or one for each trait of a rubric."""

from typing import Any, ClassVar

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.table import Table, loose
from readability_lightning.core.targets import Continuous, Rubric
from readability_lightning.core.task import Task
from readability_lightning.tasks.readability import encoding, explaining, prompts, schema
from readability_lightning.tasks.readability.settings import ReadabilityData, ReadabilityFitted, ReadabilityModel


class Readability(Task):
    columns = schema.COLUMNS
    submission_names: ClassVar = {"score": "target"}
    data_settings = ReadabilityData
    model_settings = ReadabilityModel
    fitted_class = ReadabilityFitted
    read = staticmethod(schema.read)
    learn_fitted = staticmethod(encoding.learn_fitted)
    encode = staticmethod(encoding.encode)
    context_features = staticmethod(encoding.context_features)
    explain = staticmethod(explaining.explain)

    def known_names(self, *settings: Any) -> set[str]:
        return super().known_names(*settings) | set(map(loose, schema.ESSAY_COLUMNS["text_column"]))

    def remembered(self, trained: ReadabilityData, table: Table) -> dict[str, Any]:
        names = [trained.prompt_column] if trained.prompt_column else prompts.NAMES
        return {"prompt": trained.prompt} if trained.prompt is not None and table.find(*names) is not None else {}

    def learn_target(self, corpus: Corpus) -> Continuous | Rubric:
        return Rubric.learn(corpus) if corpus.labels.shape[1] > 1 else Continuous.learn(corpus)


TASK = Readability()
