"""The report on one or several runs. Every figure is from out-of-fold predictions, or from new rows."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import IO, Any

import numpy as np
import pandas as pd

from readability_lightning.core.bootstrap import resampled
from readability_lightning.core.corpus import Corpus
from readability_lightning.core.resampling import interval
from readability_lightning.kinds import kind_of
from readability_lightning.reporting import evidence, plots
from readability_lightning.reporting.about import about
from readability_lightning.reporting.evidence import Block
from readability_lightning.reporting.pages import render
from readability_lightning.runs.folder import Run
from readability_lightning.runs.out_of_fold import aligned, gain_over, other_labels
from readability_lightning.scoring.evidence import assess
from readability_lightning.scoring.raters import Breakdown
from readability_lightning.visuals.plots import plots_for

WORST = 10


class Subject:
    """A run's out-of-fold rows. `corpus` has the rows of its folds.csv, if its data is still there."""

    def __init__(self, name: str, run: Run, corpus: Corpus | None, asked: Breakdown) -> None:
        self.name, self.run, self.target = name, run, run.target
        table = run.folds if corpus is None else run.folds.assign(text=corpus.unit_texts())
        predicted = aligned(run, table, self.target.columns)
        scored = ~np.isnan(predicted[:, 0])
        self.rows, self.predicted = table[scored], predicted[scored]
        self.true = aligned(run, self.rows, self.target.true_columns)
        self.columns = [] if corpus is None else list(map(str, corpus.labels))
        self.evidence: dict[str, dict[str, Any]] = {}
        """Results of `assess`, by the title of their rows."""
        if corpus is not None and scored.any():
            folds, groups = (self.rows[column].to_numpy() for column in ("fold", "group"))
            rated = self.target.ratings_out_of_fold(self.true, self.predicted, folds)
            found = assess(self.target, corpus.take(scored), self.true, self.predicted, rated, groups, asked)
            self.evidence |= {"out of fold": found} if found else {}

    def score(self, rows: np.ndarray | slice = slice(None)) -> dict[str, Any]:
        true, predicted = self.true[rows], self.predicted[rows]
        low, high = interval(resampled(self.target, true, predicted, self.rows["group"].to_numpy()[rows]))
        headline = self.target.headline(true, predicted)
        return {"rows": len(true), self.target.metric: headline, "95% interval": f"{low:.4f} to {high:.4f}"}


def write_report(subjects: Sequence[Subject], file: IO[bytes]) -> None:
    sections = [section for subject in subjects for section in _sections(subject)]
    title = f"Report on {subjects[0].name}" if len(subjects) == 1 else f"Report on {len(subjects)} runs"
    render("report.html", file, title=title, overview=list(_overview(subjects)), sections=sections)


def _sections(subject: Subject) -> Iterator[tuple[str, list[Block]]]:
    spans = [evidence.spans_by_type(metrics, intervals=True)] if (metrics := subject.run.metrics).get("types") else []
    yield subject.name, [about(subject.run, subject.columns), *spans]
    for rows, result in subject.evidence.items():
        blocks = list(evidence.tables(result, intervals=True))
        if "left_out" in result:
            blocks.insert(0, _on_new_rows(subject, result))
        used = {name for block in blocks for name in block.rows[0]}
        notes = [text for name, text in evidence.DEFINITIONS.items() if name in used]
        notes.append("Brackets hold 95% intervals, from 2,000 bootstrap resamples of whole texts, or groups.")
        yield f"{subject.name}: {rows}", [*blocks, *evidence.confusions(result), Block("Terms", note=" ".join(notes))]
    yield f"{subject.name}: errors out of fold", list(_blocks(subject))


def _on_new_rows(subject: Subject, result: dict[str, Any]) -> Block:
    name, reasons = next(iter(result)), evidence.left_out(result)
    row = {
        "rows": result["rows"],
        name: result[name],
        "95% interval": "{:.4f} to {:.4f}".format(*result["interval_95"]),
    }
    note = f"Left out: {reasons}." if reasons else ""
    if result["validated_on"]:
        note += " These rows are not new: they validated the model."
    return Block(
        "Score", [row | ({"guessing the mean": result["baseline"]} if "baseline" in result else {})], note=note
    )


def _overview(subjects: Sequence[Subject]) -> Iterator[Block]:
    for task in dict.fromkeys(subject.run.manifest.task for subject in subjects):
        scored = [s for s in subjects if s.run.manifest.task == task and len(s.rows)]
        rows = [
            {
                "run": s.name,
                "kind": s.run.kind,
                **s.score(),
                **_reference_scores(s),
                **{name: s.run.metrics.get(name) for name in s.target.directions},
            }
            for s in scored
        ]
        names = dict.fromkeys(name for row in rows for name in row)
        if rows:
            note = "Intervals resample whole documents, or groups."
            for subject in scored:
                if warning := subject.run.learnt_nothing:
                    note += f" In {subject.name}, {warning}."
            yield Block(f"Out-of-fold scores: {task}", [names | row for row in rows], note=note)
        if len(scored) > 1:
            pairs = [row for pair in combinations(scored, 2) if (row := _difference(*pair))]
            note = (
                "On the rows that both validated. A gain is a lower loss."
                if pairs
                else "No two runs share labelled rows."
            )
            yield Block("Paired differences", pairs, note=note)


def _reference_scores(subject: Subject) -> dict[str, float]:
    metrics, name = subject.run.metrics, subject.target.metric
    last = metrics.get("last_step", metrics)[name]
    others = {"last step": None if last == metrics[name] else last, "guessing the mean": metrics.get("baseline")}
    return {label: value for label, value in others.items() if value is not None}


def _difference(first: Subject, second: Subject) -> dict[str, Any]:
    target = second.target
    if first.target.columns != target.columns or other_labels(first.run, second.rows, second.true, target):
        return {}
    if not (result := gain_over(target, second.rows, second.true, second.predicted, first.run)):
        return {}
    low, high = result["gain_95"]
    verdict = "better" if low > 0 else "worse" if high < 0 else "cannot be told from noise"
    shown = {"rows": result["rows"], "gain": result["gain"], "95% interval": f"{low:+.4f} to {high:+.4f}"}
    return {"run": second.name, "against": first.name, **shown, "verdict": verdict}


def _blocks(subject: Subject) -> Iterator[Block]:
    run, target = subject.run, subject.target
    curves = plots.read_curves({f"fold {fold}": run.fold(fold).logs for fold in run.models})
    for title, tag in {"Training loss": "train/loss", "Validation": f"val/{target.metric}"}.items():
        if any(tag in tags for tags in curves.values()):
            yield Block(title, image=plots.image(partial(plots.draw_curves, curves=curves, tag=tag)))
    if len(subject.rows):
        for title, draw in plots_for(target).items():
            yield Block(title, image=plots.image(partial(draw, true=subject.true, predicted=subject.predicted)))
        yield from _errors(subject)
    else:
        yield Block("No score", note="This run validated no rows. Measure it with the evaluate command.")
    for title, rows in kind_of(run).tables(run).items():
        yield Block(title, rows)
    if len(subject.rows):
        yield _worst(subject)


def _errors(subject: Subject) -> Iterator[Block]:
    rows = subject.rows
    splits = {name: rows[name].to_numpy() for name in ("fold", "type") if name in rows}
    for name, values in splits.items():
        yield Block(
            f"By {name}", [{name: value, **subject.score(values == value)} for value in sorted(set(values.tolist()))]
        )
    if "text" not in rows:
        yield Block("By length", note="The training table has moved or changed. Name it with --data.path.")
        return
    words = np.array([len(text.split()) for text in rows["text"]])
    fifths = pd.Series(np.searchsorted(np.quantile(words, [0.2, 0.4, 0.6, 0.8]), words))
    parts = fifths.groupby(fifths).indices.values()
    yield Block("By length", [{"words": f"{words[p].min()} to {words[p].max()}", **subject.score(p)} for p in parts])


def _worst(subject: Subject) -> Block:
    target = subject.target
    worst = np.argsort(-target.losses(subject.true, subject.predicted), kind="stable")[:WORST]
    rows = subject.rows.iloc[worst]
    shown = pd.DataFrame({"id": rows.iloc[:, 0].to_numpy(), "true": target.shown(subject.true[worst])})
    shown = shown.assign(predicted=target.shown(subject.predicted[worst]))
    if "text" in rows:
        shown["text"] = [textwrap.shorten(text[:1000], 240, placeholder=" …") for text in rows["text"]]
    return Block("The worst rows", shown.to_dict("records"))
