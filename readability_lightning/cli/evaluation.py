"""What `evaluate` found, as people read it."""

from typing import Any

import pandas as pd

from readability_lightning.cli.display import printable
from readability_lightning.core.cells import with_text
from readability_lightning.core.nested import flatten
from readability_lightning.reporting.evidence import left_out, tables

IN_TABLES = {"targets", "human", "length_only", "by", "exact", "adjacent", "smd", "prmse", "types", "ratings"}


def show(result: dict[str, Any]) -> None:
    measures = {name: value for name, value in result.items() if name not in IN_TABLES and not name.endswith("_95")}
    baseline, rows, validated = (measures.pop(name, None) for name in ("baseline", "rows", "validated_on"))
    del measures["left_out"]
    (headline, value), *others = flatten(measures, separator=": ").items()
    lines = {headline: "{:.4f}   95% interval {:.4f} to {:.4f}".format(value, *result["interval_95"])}
    if baseline is not None:
        lines["baseline"] = f"{baseline:.4f}   always predicting the training mean"
    lines |= {printable(name): "undefined" if value is None else f"{value:.4f}" for name, value in others}
    lines["essays" if "types" in result else "rows"] = str(rows)
    if reasons := left_out(result):
        lines["left out"] = reasons
    width = max(map(len, lines)) + 2
    print("\n".join(f"{name:{width}}{text}" for name, text in lines.items()))
    notes = []
    for table in tables(result, intervals=False):
        shown = with_text(pd.DataFrame(table.rows).fillna("").astype(str), printable)
        print("", printable(table.title), shown.to_string(index=False), sep="\n")
        notes.append(table.note)
    if notes:
        print(
            "",
            *map(printable, filter(None, dict.fromkeys(notes))),
            "--json and `report` add each figure's interval.",
            sep="\n",
        )
    if validated:
        print("These rows validated the model, so any choice of checkpoint flatters this score. See metrics.json.")
