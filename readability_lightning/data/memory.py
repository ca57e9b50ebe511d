"""Python objects as input: a DataFrame, records, or texts."""

import os
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_scalar

from readability_lightning.core.errors import UserError, require, some
from readability_lightning.core.table import loose
from readability_lightning.data.formats import Rows, as_text, column_name

_ACCEPTED = "Pass a list of texts, a list of records (dicts), a DataFrame, or one file's path."


def as_frame(source: Any, known: Collection[str] = ()) -> pd.DataFrame:
    """One row for each row, record or text. Anything else is refused, since its `repr` would be scored as a text."""
    if not isinstance(source, pd.DataFrame | pd.Series) and hasattr(source, "to_pandas"):  # Arrow, Polars, Datasets
        source = source.to_pandas()
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping):
        return _from_dict(source)
    if isinstance(source, pd.Series) and {"text", "excerpt"}.union(known) & {loose(str(key)) for key in source.index}:
        raise UserError("This Series is one row of a table, not texts. Pass the row as a DataFrame: frame.iloc[[0]].")
    if isinstance(source, np.ndarray) and source.shape[1:] == (1,):
        source = source[:, 0]
    ordered = is_list_like(source) and not isinstance(source, Set | bytearray)
    require(ordered, f"The input is of type {type(source).__name__}. {_ACCEPTED}")
    items = list(source)
    if items and all(isinstance(item, Mapping) for item in items):
        return pd.DataFrame([dict(item) for item in items], dtype=object)
    for position, item in enumerate(items):
        if isinstance(item, os.PathLike) or not (item is None or is_scalar(item)):
            raise UserError(f"Item {position} of the input is of type {type(item).__name__}, not a text. {_ACCEPTED}")
    return pd.DataFrame({"text": items}, dtype=object)


def _from_dict(source: Mapping[Any, Any]) -> pd.DataFrame:
    """One record, or a list for each column."""
    if any(isinstance(value, str) for value in source.values()) or not any(map(_is_column, source.values())):
        return pd.DataFrame([dict(source)], dtype=object)
    lengths = {len(value) if _is_column(value) else None for value in source.values()}
    require(len(lengths) == 1, f"The columns {some(source)} need a list each, all of one length. {_ACCEPTED}")
    return pd.DataFrame({name: list(values) for name, values in source.items()}, dtype=object)


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray | pd.Series)


def _nested(column: "pd.Series[Any]") -> bool:
    return column.dtype == object and any(map(is_list_like, column))


def frame_rows(frame: pd.DataFrame) -> Rows:
    names = [column_name(str(name), _nested(column)) for name, column in frame.items()]
    rows: Iterable[Any] = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return Rows(names, ((line, list(map(as_text, row))) for line, row in enumerate(rows, 1)))
