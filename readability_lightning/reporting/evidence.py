"""The result of `scoring.evidence.assess` as tables, for the terminal and for the report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from readability_lightning.scoring.evidence import SMALL_GROUP

HEADINGS = {
    "qwk": "QWK",
    "exact": "exact",
    "adjacent": "adjacent",
    "rmse": "RMSE",
    "pearson": "r",
    "smd": "SMD",
    "dsm": "DSM",
    "prmse": "PRMSE",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "f1": "F1",
}
DEFINITIONS = {
    "QWK": "QWK is the quadratic weighted kappa of the ratings.",
    "exact": "Exact and adjacent are the shares of ratings that are equal, or at most one level apart.",
    "r": "RMSE and Pearson's r are those of the unrounded scores.",
    "SMD": "SMD is the mean of score minus human rating, in standard deviations of all human ratings.",
    "DSM": "DSM is how much higher a subgroup stands among the scores than among the ratings, in standard deviations.",
    "PRMSE": "PRMSE is the share of the true score's variance that the model explains, allowing for raters' error.",
}
SCORERS = {"model": None, "second rater": "human", "length alone": "length_only"}
"""Each is set against the human ratings. The values are their keys in the result."""
MOST_LEVELS = 15
"""A larger confusion matrix cannot be read as a table."""
CHAIN = {
    "found": "share found",
    "found_and_right": "share found and rightly rated",
    "accuracy_on_found": "accuracy, on the spans as found",
    "accuracy_on_true": "accuracy, on the true spans",
    "log_loss_on_found": "log loss, on the spans as found",
    "log_loss_on_true": "log loss, on the true spans",
    "log_loss_lost": "log loss that finding the spans costs",
}
LEFT_OUT = {
    "trained_on": "that the model trained on, or near-duplicates of those",
    "validated_on": "that validated the model",
    "unlabelled": "without a label",
    "unscorable": "unscorable",
}


@dataclass
class Block:
    """A table or a plot."""

    title: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    image: str = ""
    note: str = ""


def left_out(result: Mapping[str, Any]) -> str:
    return ", ".join(f"{count} {LEFT_OUT[reason]}" for reason, count in result["left_out"].items() if count)


def tables(result: Mapping[str, Any], intervals: bool) -> Iterator[Block]:
    if result.get("types"):
        yield spans_by_type(result, intervals)
    if "ratings" in result:
        yield _ratings(result["ratings"], intervals)
    if "targets" in result:
        pairs = [
            " with ".join(map(repr, own["columns"])) for own in result.get("human", {}).get("targets", {}).values()
        ]
        note = f"The rows for the second rater compare the columns {', '.join(pairs)}." if pairs else ""
        yield Block("Agreement with the human ratings", _aligned(list(_agreement(result, intervals))), note=note)
    for column, subgroups in result.get("by", {}).items():
        rows = [
            {"target": name, "subgroup": value + (" *" if own["small"] else ""), **_cells(own, intervals)}
            | _raters_qwk(found, name, intervals)
            for name in result.get("targets", [""])
            for value, found in subgroups.items()
            if (own := found["targets"].get(name) if "targets" in found else found)
        ]
        small = any(row["subgroup"].endswith(" *") for row in rows)
        note = f"* Fewer than {SMALL_GROUP} rows: chance alone can raise a flag or hide a bias." if small else ""
        yield Block(f"By {column}", _aligned(rows), note=note)


def spans_by_type(result: Mapping[str, Any], intervals: bool) -> Block:
    rows = [
        {"type": name, "F1": _figure(own, "f1", intervals), **{key: own[key] for key in ("matched", "missed", "false")}}
        for name, own in result["types"].items()
    ]
    rows.append({"type": "(mean)", "F1": _figure(result, "f1", intervals)})
    note = "A found span matches a true one of its type if they share half the words of each. Any other is false."
    return Block("Spans found", _aligned(rows), note=note)


def _ratings(found: Mapping[str, Any], intervals: bool) -> Block:
    rows = [{"figure": title, "value": _figure(found, name, intervals)} for name, title in CHAIN.items()]
    note = (
        f"The shares are of {found['true_spans']:,} rated true spans. The other figures are on those that were found."
    )
    return Block("Found and rated", rows, note=note)


def confusions(result: Mapping[str, Any]) -> Iterator[Block]:
    for name, own in result.get("targets", {}).items():
        if len(levels := own.get("confusion", {}).get("levels", [])) > MOST_LEVELS:
            yield Block(f"Confusion matrix: {name}", note=f"It has {len(levels)} levels. See `evaluate --json`.")
        elif levels:
            rows = [
                {"human ↓, model →": level, **dict(zip(levels, counts, strict=True))}
                for level, counts in zip(levels, own["confusion"]["counts"], strict=True)
            ]
            yield Block(f"Confusion matrix: {name}", rows)


def _agreement(result: Mapping[str, Any], intervals: bool) -> Iterator[dict[str, Any]]:
    scorers = {scorer: result[key] if key else result for scorer, key in SCORERS.items() if not key or key in result}
    for name in result["targets"]:
        for scorer, found in scorers.items():
            if name in found["targets"]:
                yield {"target": name, "scorer": scorer, **_cells(found["targets"][name], intervals)}
    for scorer, found in scorers.items():
        if len(found["targets"]) == len(result["targets"]) > 1:
            yield {"target": "(mean)", "scorer": scorer, **_cells(found, intervals)}


def _raters_qwk(subgroup: Mapping[str, Any], target: str, intervals: bool) -> dict[str, str]:
    own = subgroup.get("human", {}).get("targets", {}).get(target, {})
    return {"raters' QWK": _figure(own, "qwk", intervals)} if "qwk" in own else {}


def _cells(found: Mapping[str, Any], intervals: bool) -> dict[str, Any]:
    figures = {heading: _figure(found, name, intervals) for name, heading in HEADINGS.items() if name in found}
    return {"rows": found.get("rows", ""), **figures, "flags": "; ".join(found.get("flags", []))}


def _figure(found: Mapping[str, Any], name: str, intervals: bool) -> str:
    if found[name] is None:
        return "undefined"
    bounds = found.get(f"{name}_95") if intervals else None
    return f"{found[name]:.3f}" + ("\n({:.2f}, {:.2f})".format(*bounds) if bounds else "")


def _aligned(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With the same columns in each, the flags last, and without any column that is empty."""
    names = sorted(dict.fromkeys(name for row in rows for name in row if row[name] != ""), key="flags".__eq__)
    return [{name: row.get(name, "") for name in names} for row in rows]
