"""Readability regression: one number for a whole text."""

from typing import ClassVar

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.targets import Continuous
from readability_lightning.core.task import Task
from readability_lightning.tasks.readability import encoding, explaining, schema
from readability_lightning.tasks.readability.settings import ReadabilityFitted, ReadabilityModel


class Readability(Task):
    columns = schema.COLUMNS
    submission_names: ClassVar = {"score": "target"}
    model_settings = ReadabilityModel
    fitted_class = ReadabilityFitted

    read = staticmethod(schema.read)
    learn_fitted = staticmethod(encoding.learn_fitted)
    encode = staticmethod(encoding.encode)
    explain = staticmethod(explaining.explain)

    def learn_target(self, corpus: Corpus) -> Continuous:
        return Continuous.learn(corpus)


TASK = Readability()
