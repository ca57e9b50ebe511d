"""Segmentation: finding the typed spans of a raw essay, such as its claims and evidence, by tagging its clauses."""

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import require
from readability_lightning.core.explanation import Explanation, Model
from readability_lightning.core.model_spec import BaseSpec
from readability_lightning.core.table import Table
from readability_lightning.core.targets import Tags, vocabulary
from readability_lightning.core.task import Task
from readability_lightning.data.clauses import DOCUMENT, layout
from readability_lightning.data.spans import table as spans
from readability_lightning.data.spans.explaining import explain_spans
from readability_lightning.data.spans.settings import SpanData
from readability_lightning.learners.sequence import with_neighbours
from readability_lightning.tasks.segmentation import answers as found
from readability_lightning.tasks.segmentation import choosing, encoding, schema


class Segmentation(Task):
    id_column = "clause_id"
    columns = schema.COLUMNS
    unit = "clause"
    stored_columns = ("opens", "first_word", "end_word", "marked")
    rated_by = "discourse"
    data_settings = SpanData

    read = staticmethod(schema.read)
    encode = staticmethod(encoding.encode)
    answers = staticmethod(found.answers)
    submission = staticmethod(found.submission)
    measure = staticmethod(found.measure)
    conclude = staticmethod(choosing.conclude)

    def suits(self, corpus: Corpus, table: Table, settings: SpanData) -> bool:
        """Any text can be segmented, but only a table of spans can train a model."""
        return spans.are_spans(spans.read(table, settings, labelled=False))

    def document_keys(self, table: Table, settings: SpanData) -> "pd.Series[str] | None":
        return spans.essay_keys(table, settings) if schema.lists_spans(table, settings) else None

    def learn_target(self, corpus: Corpus) -> Tags:
        assert corpus.marked is not None
        return Tags.of_types(vocabulary(corpus.marked.kinds.tolist()), corpus.source)

    def context_features(self, corpus: Corpus, spec: BaseSpec) -> np.ndarray:
        return layout(corpus)

    def stacking_features(
        self, corpus: Corpus, values: np.ndarray, token_summaries: np.ndarray, columns: list[str], kinds: list[str]
    ) -> pd.DataFrame:
        names = [f"{whose} {column}" for whose in ("own", "previous", "next") for column in columns]
        tags = pd.DataFrame(with_neighbours(values, corpus.units["opens"].to_numpy()), columns=names)
        return tags.join(pd.DataFrame(layout(corpus)).add_prefix("layout "))

    def counted(self, corpus: Corpus) -> np.ndarray:
        return (corpus.units["opens"] == DOCUMENT).to_numpy()

    def explain(self, corpus: Corpus, values: np.ndarray, model: Model, weak: str | None) -> list[Explanation]:
        require(not weak, "This model finds spans but does not rate them, so --weak does not apply. See `chain`.")
        return explain_spans(corpus, model.usual_types)


TASK = Segmentation()
