"""What `inspect` found, as people read it."""

from typing import Any

from readability_lightning.cli.display import ESSAYS, printable
from readability_lightning.core.errors import some
from readability_lightning.data.folds import ALWAYS_TRAIN, HOLDOUT


def show(found: dict[str, Any]) -> None:
    def lengths(words: dict[str, int]) -> str:
        return f"{words['least']} to {words['most']}, median {words['median']}"

    columns = [f"{option.removesuffix('_column')}: {name!r}" for option, name in found["columns"].items()]
    sections = {
        "file": [found["file"]],
        "task": [found["task"]],
        f"{found['unit']}s": [f"{found['rows']}, with {found['documents']} usable documents"],
        "columns": [
            ", ".join(columns),
            *([f"others: {some(found['other_columns'], 12)}"] if found["other_columns"] else []),
        ],
        "words": [f"a {found['unit']}: {lengths(found['words_a_row'])}"],
        "types": _bars(found["types"]),
        "targets": _bars(found.get("targets", {})),
        "folds": [_fold(**fold) for fold in found.get("folds", [])],
        "to check": _faults(found) or ["nothing"],
    }
    if found.get("essays"):
        sections["task"].append(ESSAYS)
    if "groups" in found:
        sections["folds"].append(f"{found['groups']} groups of rows, each kept in one fold")
    if "id_column" not in found["columns"]:
        sections["columns"].append("Rows are numbered. To keep your own ids, name their column with --data.id_column.")
    if found["words_a_document"] != found["words_a_row"]:
        sections["words"].append(f"a document: {lengths(found['words_a_document'])}")
    for title, lines in sections.items():
        for index, line in enumerate(lines):
            print(f"{'' if index else title:10}{printable(line)}")
    if "cannot_train" in found:
        print("\nTraining would stop here:", *map(printable, found["cannot_train"].split("\n")), sep="\n")


def _bars(counts: dict[str, int]) -> list[str]:
    width, most = max(map(len, counts), default=0), max(counts.values(), default=1)
    return [f"{name:{width}} {count:>7}  {'#' * round(30 * count / most)}" for name, count in counts.items()]


def _fold(**row: Any) -> str:
    fold, rows = row.pop("fold"), row.pop("rows")
    name = {ALWAYS_TRAIN: "always trains", HOLDOUT: "hold-out"}.get(fold, str(fold))
    return f"{name:13} {rows:>7} rows   mean " + "  ".join(
        f"{k.removeprefix('target_')} {v:.3f}" for k, v in row.items() if v is not None
    )


def _faults(found: dict[str, Any]) -> list[str]:
    named = {f"rows where {problem}": ids for problem, ids in list(found["problems"].items())[:10]}
    named |= {"rows without a label": found.get("unlabelled"), "repeated ids": found["repeated_ids"]}
    named["sets of duplicate or near-duplicate texts, each kept in one fold"] = [
        " = ".join(ids[:4]) for ids in found["duplicates"]
    ]
    lines = [f"{len(ids)} {what}: {some(ids)}" for what, ids in named.items() if ids]
    if len(found["problems"]) > 10:
        lines.append(f"{len(found['problems']) - 10} more kinds of problem; see --json")
    return lines
