"""Results as people read them."""

import shlex
import sys
from typing import Any

import pandas as pd

from readability_lightning.core.targets import Target
from readability_lightning.runs.claim import flatten
from readability_lightning.runs.folder import Run


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def predictions(table: pd.DataFrame) -> None:
    """Aligned for a terminal, CSV for a pipe."""
    if sys.stdout.isatty():
        shown = table.drop(columns=[name for name in table if (table[name] == "").all()])
        shown = shown.map(lambda cell: _printable(cell) if isinstance(cell, str) else cell)
        print(shown.to_string(index=False, na_rep="", float_format="{:.3f}".format))
    else:
        table.to_csv(sys.stdout, index=False, lineterminator="\n")


def run_summary(run: Run) -> None:
    if not run.finished:
        print(f"{run.path} still needs the folds {run.pending()}.")
        return
    metrics, name = run.metrics, Target.from_json(run.manifest["target"]).metric
    if metrics["rows"]:
        print(f"\nOut-of-fold {name}\n{'fold':>6}{'rows':>8}{'kept weights':>15}{'last step':>12}")
        for row in metrics["folds"] + [metrics | {"fold": "all"}] * (len(metrics["folds"]) > 1):
            chosen = f"   kept step {row['kept_step']} of {row['steps']}" if "steps" in row else ""
            print(f"{row['fold']:>6}{row['rows']:>8}{row[name]:>15.4f}{row['last_step'][name]:>12.4f}{chosen}")
        if metrics[name] < metrics["last_step"][name]:
            print("The kept weights were chosen on these rows, which flatters them. The last step was not.")
    else:
        print("\nTrained without validation, so there is no out-of-fold score.")
    folder = shlex.quote(str(run.path))
    print(f"\nScore new texts:  readability-lightning score {folder} FILE")
    print(f"See the curves:   tensorboard --logdir {folder}")


def evaluation(metrics: dict[str, Any]) -> None:
    measures = dict(metrics)
    (low, high), baseline = measures.pop("interval_95"), measures.pop("baseline")
    rows, validated, left_out = measures.pop("rows"), measures.pop("validated_on"), measures.pop("left_out")
    (headline, value), *others = flatten(measures, separator=": ").items()
    lines = {headline: f"{value:.4f}   95% interval {low:.4f} to {high:.4f}"}
    lines["baseline"] = f"{baseline:.4f}   always predicting the training mean"
    lines |= {_printable(name): _number(value) for name, value in others} | {"rows": str(rows)}
    reasons = {"trained_on": "that the model trained on", "unlabelled": "without a label", "unscorable": "unscorable"}
    if any(left_out.values()):
        lines["left out"] = ", ".join(f"{count} {reasons[reason]}" for reason, count in left_out.items() if count)
    width = max(map(len, lines)) + 2
    print("\n".join(f"{name:{width}}{text}" for name, text in lines.items()))
    if validated:
        print(f"{validated} of these rows chose the checkpoint, which flatters the score a little.")
