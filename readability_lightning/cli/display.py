"""Printing the commands' results to the terminal."""

import shlex
import sys
from collections.abc import Iterable
from typing import Any

import pandas as pd
from tqdm import tqdm

from readability_lightning.core.cells import with_text
from readability_lightning.data.output import write_delimited
from readability_lightning.kinds import kind_of
from readability_lightning.runs.folder import Run
from readability_lightning.tasks import get_task

ESSAYS = "The ratings depend on the texts' lengths, so each is read whole, as an essay, and its length counts."


def printable(text: str) -> str:
    """Users' text cannot move the cursor or change the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def predictions(tables: Iterable[pd.DataFrame]) -> None:
    """Print the tables: in aligned columns to a terminal, and as CSV to a pipe."""
    if not sys.stdout.isatty():
        sys.stdout.flush()
        write_delimited(tables, sys.stdout.buffer)
        return
    for table in tables:
        shown = with_text(table.drop(columns=[name for name in table if table[name].isin([""]).all()]), printable)
        if "discourse_text" in shown:  # a whole span would wrap the line
            shown["discourse_text"] = shown["discourse_text"].str.replace(r"(?<=^.{39}).{2,}", "…", regex=True)
        for name in shown.select_dtypes("Int64"):  # `na_rep` does not apply to these
            shown[name] = shown[name].astype("string").fillna("")
        digits = {"percentile": lambda value: "" if pd.isna(value) else f"{value:.0f}"}
        tqdm.write(shown.to_string(index=False, na_rep="", float_format="{:.3f}".format, formatters=digits))


def export_summary(run: Run) -> None:
    from readability_lightning.exporting.card import describe_check

    check = run.manifest.check
    assert check is not None
    size = sum(path.stat().st_size for path in run.path.rglob("*"))
    print(f"{run.path} holds the export, {size / 1e6:,.0f} MB.", *describe_check(check), sep="\n")
    print(f"\nScore new texts:  readability-lightning score {shlex.quote(str(run.path))} FILE")


def run_summary(run: Run) -> None:
    if not run.finished:
        print(f"{run.path} still needs the folds {run.pending()}.")
        return
    kind, predicts = kind_of(run), run.manifest.target is not None
    if predicts:
        _scores(run)
    for note in kind.notes(run):
        print(printable(note))
    if predicts:
        _comparisons(run)
    steps = kind.next_steps(run)
    if any(run.path.glob("*/logs")):
        steps["See the curves"] = f"tensorboard --logdir {shlex.quote(str(run.path))}"
    print("", *(f"{purpose + ':':18}{how}" for purpose, how in steps.items()), sep="\n")


def _scores(run: Run) -> None:
    metrics, name = run.metrics, run.target.metric
    if not metrics["rows"]:
        print("\nNo rows were validated, so there is no out-of-fold score.")
        return
    trained, units = "last_step" in metrics, f"{get_task(run.manifest.task).unit}s"
    print(f"\nOut-of-fold {name}\n{'fold':>6}{units:>8}{name:>12}" + (f"{'last step':>12}" if trained else ""))
    overall = [metrics | {"fold": "all"}] if len(metrics["folds"]) > 1 else []
    for row in metrics["folds"] + overall:
        last = f"{row['last_step'][name]:>12.4f}" if trained else ""
        chosen = f"   kept step {row['kept_step']} of {row['steps']}" if "steps" in row else ""
        print(f"{row['fold']:>6}{row['rows']:>8}{row[name]:>12.4f}{last}{chosen}")
    if "interval_95" in metrics:
        print("Its 95% interval is {:.4f} to {:.4f}.".format(*metrics["interval_95"]))
    if "baseline" in metrics:
        print(f"Always guessing the training mean scores {metrics['baseline']:.4f}.")
        advice = "Add texts, or try another of `features`, `probe` and `cv`, the last with more --trainer.max_epochs."
        if run.learnt_nothing:
            print(f"{run.learnt_nothing.capitalize()}.\nCheck that the ratings belong to these texts. {advice}")
        elif metrics[name] > 0.9 * metrics["baseline"]:
            print(f"This model is less than a tenth better. {advice}")
    if "targets" in metrics:
        print(
            "",
            pd.DataFrame(metrics["targets"]).T.rename(index=printable).to_string(float_format="{:.4f}".format),
            "",
            sep="\n",
        )
    elif metrics.get("types"):
        print(
            "\nThe spans have an F1 of {:.4f}, with the 95% interval {:.4f} to {:.4f}.".format(
                metrics["f1"], *metrics["f1_95"]
            )
        )
        print(*(f"{own['f1']:>8.3f}  {printable(kind)}" for kind, own in metrics["types"].items()), sep="\n")
    elif metrics.get("qwk") is not None:
        print(f"Its ratings have a quadratic weighted kappa (QWK) of {metrics['qwk']:.4f}.")
    for note in [*run.target.notes(), *([ESSAYS] if run.manifest.essays else []), *kind_of(run).score_caveats(run)]:
        print(printable(note))


def _comparisons(run: Run) -> None:
    metrics, name = run.metrics, run.target.metric
    if metrics["against"]:
        print(f"\nOn the same rows\n{name:>10}{'gain':>9}  95% interval")
        for other in metrics["against"]:
            low, high = other["gain_95"]
            print(f"{other[name]:>10.4f}{other['gain']:>+9.4f}  {low:+.4f} to {high:+.4f}  {printable(other['name'])}")


def ranking(result: dict[str, Any]) -> None:
    name, rows = result["metric"], []
    for place, run in enumerate(result["runs"]):
        seconds, speed = run["training_seconds"], run["texts_per_second"]
        behind = "{:.4f} ({:+.4f} to {:+.4f})".format(run["behind_best"], *run["behind_best_95"])
        rows.append(
            {
                "run": printable(run["run"]),
                "kind": run["kind"],
                name: "{:.4f} ({:.4f} to {:.4f})".format(run[name], *run["interval_95"]),
                **({"F1": f"{run['f1']:.4f}"} if "f1" in run else {}),
                "behind the best": behind if place else "",
                "training": ""
                if seconds is None
                else f"{seconds:.0f} s"
                if seconds < 120
                else f"{seconds / 60:.0f} min",
                "texts a second": "" if speed is None else f"{speed:.0f}" if speed >= 10 else f"{speed:.2g}",
            }
        )
    print(pd.DataFrame(rows).to_string(index=False))
    print(
        f"\nOut of fold, on the {result['rows']:,} rows that every run validated, with 95% intervals. Lower is better."
    )
    if "F1" in rows[0]:
        print("F1 is that of the spans, on all of a run's own out-of-fold essays. Higher is better.")
    if len(rows) > 1:
        print("If the interval of a gap to the best includes 0, the gap cannot be told from chance.")
    for run in result["runs"]:
        for caveat in run["caveats"]:
            print(f"{printable(run['run'])}: {caveat}")
