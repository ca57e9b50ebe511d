"""One table, as people and programs save it."""

import io
import json

import pandas as pd
import xlsxwriter


def _csv(table, encoding="utf-8", above="", below="", **options):
    return (above + table.to_csv(index=False, **options) + below).encode(encoding)


def _workbook(table, title=False):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        if title:
            book.add_worksheet("Read me").write_row(0, 0, ["These ratings", "are from the spring"])
        sheet = book.add_worksheet("Ratings")
        rows = [["Spring ratings"], []] * title + [list(table), *table.to_numpy().tolist()]
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
    return file.getvalue()


def _json_lines(table):
    return "".join(json.dumps(row) + "\n" for row in table.to_dict("records")).encode()


def _shouted(table):
    labels = {name: " " + table[name].str.upper() for name in table if name.endswith(("_type", "_effectiveness"))}
    return table.assign(**labels).rename(columns=lambda name: f" {name.replace('_', ' ').title()}\xa0")


def _with_empty_rows(table):
    lines = _csv(table[:2]) + b"\n" + b"," * (table.shape[1] - 1) + b"\n" + _csv(table[2:], header=False)
    return b"\n" + lines + b"\n\n"


def _spaced(table):
    rows = [['"' + str(cell).replace('"', '""') + '"' for cell in row] for row in table.to_numpy()]
    return "".join(", ".join(row) + "\n" for row in [list(table), *rows]).encode()


def _survey(table):
    """With the questions and the import ids that Qualtrics writes under the names."""
    below = [["What is it?"] * table.shape[1], [json.dumps({"ImportId": name}) for name in table]]
    return _csv(pd.concat([pd.DataFrame(below, columns=table.columns), table]))


# file name: its bytes
FORMS = {
    "tabs.tsv": lambda table: _csv(table, sep="\t"),
    "decimal-commas.csv": lambda table: _csv(table, sep=";", decimal=","),
    "quoted-decimal-commas.csv": lambda table: _csv(table, decimal=","),
    "byte-order-mark.csv": lambda table: _csv(table, "utf-8-sig", quoting=1),
    "unicode-text.txt": lambda table: _csv(table, "utf-16", sep="\t", lineterminator="\r\n"),
    "big-endian.csv": lambda table: _csv(table, "utf-16-be", above="\ufeff"),
    "windows.csv": lambda table: _csv(table, "cp1252", sep=";", decimal=",", lineterminator="\r\n"),
    "crlf.csv": lambda table: _csv(table).replace(b"\n", b"\r\n"),
    "title.csv": lambda table: _csv(table, above="Ratings, spring; second round\n\nText\n"),
    "padded-title.csv": lambda table: _csv(table, above="Ratings" + ";" * (table.shape[1] - 1) + "\n", sep=";"),
    "sep-line.csv": lambda table: _csv(table, above="sep=;\n", sep=";"),
    "index.csv": lambda table: table.to_csv().encode(),
    "empty-rows.csv": _with_empty_rows,
    "case-and-spacing.csv": lambda table: _csv(_shouted(table)),
    "spaced.csv": _spaced,
    "trailing-separators.csv": lambda table: _csv(table, lineterminator=",\r\n", quoting=1),
    "fenced.csv": lambda table: _csv(table, above="```csv\n", below="```\n"),
    "survey.csv": _survey,
    "plain.xlsx": _workbook,
    "second-sheet.xlsx": lambda table: _workbook(table, title=True),
    "lines.jsonl": _json_lines,
    "array.json": lambda table: json.dumps(table.to_dict("records"), indent=1).encode(),
    "columns.parquet": pd.DataFrame.to_parquet,
}
