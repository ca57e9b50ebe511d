"""A model's answers as JSON. Each method takes the contents of several requests, and gives a result for each."""

from typing import Any

import numpy as np
import pandas as pd

from readability_lightning.core.errors import require
from readability_lightning.core.targets import scales_of
from readability_lightning.data.documents import read_binary
from readability_lightning.data.output import as_records
from readability_lightning.reporting.explained import stretches
from readability_lightning.scoring.scorer import Scorer
from readability_lightning.serving import limits

Json = dict[str, Any]


def documents(requests: list[tuple[bytes, str]]) -> list[Json]:
    """The text of each file, from its content and its suffix."""
    results = []
    for content, suffix in requests:
        text, problem = read_binary(content, suffix, limits.MOST_UNPACKED)
        require(not problem, f"{problem[:1].upper()}{problem[1:]}.")
        results.append({"text": text})
    return results


class Answers:
    def __init__(self, scorer: Scorer, weak: str | None) -> None:
        self._scorer, self._weak = scorer, weak

    def texts(self, requests: list[list[str]]) -> list[Json]:
        """The texts of each request are numbered from 1."""
        places = [(request, number) for request, texts in enumerate(requests) for number in range(1, len(texts) + 1)]
        table = self._scorer.predict(pd.Series([text for texts in requests for text in texts], dtype=object))
        results: list[Json] = [{"rows": []} for _ in requests]
        for place, row in zip(table.index, as_records(table), strict=True):
            request, number = places[place]
            results[request]["rows"].append(row | {table.columns[0]: str(number)})
        return results

    def records(self, requests: list[list[Json]]) -> list[Json]:
        """Each request alone, since two may have other columns, or one id for different essays."""
        return [{"rows": as_records(self._scorer.predict(records))} for records in requests]

    def explained(self, requests: list[str]) -> list[Json]:
        return list(map(self._explain, requests))

    def _explain(self, text: str) -> Json:
        scorer = self._scorer
        corpus = scorer.screen(scorer.read([text], {}))
        _, table, explanations = scorer.scored(
            corpus, scorer.values(corpus), len(text) <= limits.MOST_EXPLAINED, self._weak
        )
        result: Json = {"rows": as_records(table), "traits": self._traits(table)}
        for found in explanations:
            result |= {
                "measure": found.measure,
                "legend": found.legend,
                "types": found.types if found.of_spans else [],
                "missing": found.missing,
                "highlights": [
                    {"heading": h, "parts": [p._asdict() | {"text": found.quote(p.start, p.end)} for p in parts]}
                    for h, parts in found.highlights()
                ],
                "stretches": [{**own._asdict(), "part": own.part and own.part._asdict()} for own in stretches(found)],
            }
        return result

    def _traits(self, table: pd.DataFrame) -> list[Json]:
        """For each predicted number, its columns of the table under plain names, and its percentile."""
        target, (row, *_), traits = self._scorer.target, as_records(table), []
        for name, scale in zip(target.columns, scales_of(target), strict=False):
            if row[name] is not None:
                (own,) = as_records(scale.table(np.array([[row[name]]])))
                traits.append({"name": name, "higher": scale.higher, "levels": scale.levels_note, **own})
        return traits
