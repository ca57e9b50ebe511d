"""The check that a group column names each row's group."""

import logging

from readability_lightning.core.corpus import Corpus
from readability_lightning.core.errors import UserError

log = logging.getLogger(__name__)


def check_groups(corpus: Corpus) -> None:
    """Merged cells, once saved as CSV, leave each name on the first of its rows alone. The others would cross folds."""
    given = corpus.units["group"].str.strip()
    if (given == "").all():
        return
    # A document's rows share a fold anyway, so one name among them is enough.
    rows = corpus.units.assign(line=corpus.units.index, name=given.mask(given == ""))
    documents = rows.groupby("document", sort=False)[["line", "name"]].first()
    names, blank = documents["name"], documents["name"].isna()
    if blank.mean() < 0.1:
        return
    cause = (
        f"{corpus.source}: the group column is blank for {blank.sum()} of {len(blank)} texts, first on line "
        f"{documents['line'][blank].iloc[0]}. Merged cells leave such blanks when a sheet is saved as CSV"
    )
    mostly_blank = blank.mean() > 0.5
    heads_of_blocks = not blank.iloc[0] and not (names == names.shift()).any()
    unique = names.dropna().is_unique
    if (unique and heads_of_blocks) or (mostly_blank and (unique or heads_of_blocks)):
        raise UserError(
            f"{cause}, and one group's texts would then land in different folds.\n"
            "Write the group in every row, or use the .xlsx file. A text without a group can take its own id."
        )
    if mostly_blank:  # groups for a few related texts, which is in order
        log.warning("%s. Each of these texts counts as a group of its own.", cause)
