"""The `data.*` settings of the tasks that read a table of spans."""

from dataclasses import dataclass
from typing import ClassVar

from readability_lightning.core.errors import require
from readability_lightning.core.settings import DataSettings


@dataclass(frozen=True)
class SpanData(DataSettings):
    """The table of spans, their essays, the folds and the batches."""

    PATHS: ClassVar[tuple[str, ...]] = (*DataSettings.PATHS, "essays")

    essays: str | None = None
    """Folder of <essay id>.txt files. For x.csv the default is x/ beside it. An essay-text column comes first."""
    essay_id_column: str | None = None
    """Column of essay ids."""
    essay_text_column: str | None = None
    """Column of whole essays."""
    type_column: str | None = None
    """Column of span types."""
    soft_label_columns: list[str] | None = None
    """Columns of probabilities, one a class and named after it, in place of the target column."""

    def __post_init__(self) -> None:
        super().__post_init__()
        soft = self.soft_label_columns
        require(
            soft is None or (isinstance(soft, list) and len(soft) > 1),
            "--data.soft_label_columns lists a column for each class, such as '[Weak, Strong]'.",
        )
