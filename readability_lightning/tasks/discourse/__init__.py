"""Discourse effectiveness: a class for every argument span of an essay, from one pass over the essay."""

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError
from readability_lightning.core.table import Table
from readability_lightning.core.targets import Categorical
from readability_lightning.core.task import Task
from readability_lightning.data.cleaning import clean
from readability_lightning.data.spans import table as spans
from readability_lightning.data.spans.settings import SpanData
from readability_lightning.tasks.discourse import encoding, explaining, features
from readability_lightning.tasks.discourse.settings import DiscourseFitted, DiscourseModel

RAW_ESSAYS = """\
If these are raw essays: a discourse model rates spans that are already marked and typed. A chain also finds them:
  readability-lightning auto TRAINING_TABLE --task segmentation --out CHAIN
Or join a segmentation run to this model: chain SEGMENTER RATER --out CHAIN."""


class Discourse(Task):
    id_column = "discourse_id"
    columns = spans.COLUMNS
    summarises_tokens = True
    data_settings = SpanData
    model_settings = DiscourseModel
    fitted_class = DiscourseFitted

    document_keys = staticmethod(spans.essay_keys)
    learn_fitted = staticmethod(encoding.learn_fitted)
    screen = staticmethod(encoding.screen)
    encode = staticmethod(encoding.encode)
    context_features = staticmethod(encoding.context_features)
    layout = staticmethod(encoding.layout)
    explain = staticmethod(explaining.explain)
    tag = staticmethod(encoding.tag)
    summarise_tokens = staticmethod(features.summarise_tokens)
    stacking_features = staticmethod(features.stacking_features)

    def read(self, table: Table, settings: SpanData, labelled: bool) -> Corpus:
        try:
            return spans.read(table, settings, labelled)
        except UserError as error:
            if labelled or settings.type_column or table.find(*spans.TYPES, "discourse_text") is not None:
                raise
            raise UserError(f"{error}\n{RAW_ESSAYS}") from None

    def suits(self, corpus: Corpus, table: Table, settings: SpanData) -> bool:
        return spans.are_spans(corpus)

    def read_texts(self, table: Table, settings: SpanData) -> list[tuple[str, str]]:
        return [(encoding.in_paragraphs(clean(essay)), essay) for essay in spans.read_essays(table, settings)]

    def learn_target(self, corpus: Corpus) -> Categorical:
        return Categorical.learn(corpus, explaining.KAGGLE_CLASSES)


TASK = Discourse()
