"""Discourse effectiveness: a class for every argument span of an essay, from one pass over the essay."""

import numpy as np

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.table import Table
from readability_lightning.core.targets import Categorical
from readability_lightning.core.task import Task
from readability_lightning.data.cleaning import clean
from readability_lightning.tasks.discourse import encoding, explaining, features, schema
from readability_lightning.tasks.discourse.settings import DiscourseData, DiscourseFitted, DiscourseModel


class Discourse(Task):
    id_column = "discourse_id"
    columns = schema.COLUMNS
    summarises_tokens = True
    data_settings = DiscourseData
    model_settings = DiscourseModel
    fitted_class = DiscourseFitted

    read = staticmethod(schema.read)
    document_keys = staticmethod(schema.essay_keys)
    learn_fitted = staticmethod(encoding.learn_fitted)
    screen = staticmethod(encoding.screen)
    encode = staticmethod(encoding.encode)
    context_features = staticmethod(encoding.context_features)
    explain = staticmethod(explaining.explain)
    tag = staticmethod(encoding.tag)
    summarise_tokens = staticmethod(features.summarise_tokens)
    stacking_features = staticmethod(features.stacking_features)

    def suits(self, corpus: Corpus) -> bool:
        """Not if nearly every row is a whole essay."""
        rows = corpus.take(corpus.usable)
        essays = np.array([len(" ".join(text.split())) for text in rows.texts])[rows.units["document"].to_numpy(int)]
        return not len(rows) or bool(np.mean(rows.lengths() >= essays) < 0.9)

    def read_texts(self, table: Table, settings: DiscourseData) -> list[tuple[str, str]]:
        return [(encoding.in_paragraphs(clean(essay)), essay) for essay in schema.read_essays(table, settings)]

    def learn_target(self, corpus: Corpus) -> Categorical:
        return Categorical.learn(corpus, schema.KAGGLE_CLASSES)


TASK = Discourse()
