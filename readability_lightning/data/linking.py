"""Which rows must stay on one side of a split: those of one text, of near-duplicates, or of one named group."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from readability_lightning.core.corpus import Corpus
from readability_lightning.data.duplicates import DuplicateIndex, components, find_near_duplicates


class Groups(NamedTuple):
    """Each array numbers a corpus's rows from 0, in a way that does not depend on their order."""

    linked: np.ndarray
    """Rows that a near-duplicate text or a group's name links, however indirectly."""
    exact: np.ndarray
    """Rows that an identical text or a group's name links."""
    similar: np.ndarray
    """Rows that a near-duplicate text links."""
    duplicates: DuplicateIndex


def find_groups(corpus: Corpus) -> Groups:
    keys, first_rows, texts = np.unique(corpus.text_hashes, return_index=True, return_inverse=True)
    documents = corpus.units["document"].to_numpy()[first_rows]
    similar, index = find_near_duplicates([corpus.texts[document] for document in documents], keys)
    written, spellings = pd.factorize(corpus.units["group"])
    names = np.array([_group_name(spelling) for spelling in spellings], dtype=object)[written]
    return Groups(_joined_by_name(similar[texts], names), _joined_by_name(texts, names), similar[texts], index)


def _group_name(written: str) -> str:
    """Without case, spacing, invisible characters, or the ".0" that a spreadsheet adds to a number."""
    letters = unicodedata.normalize("NFKC", written).casefold()
    name = "".join(letter for letter in letters if letter != "_" and unicodedata.category(letter)[0] not in "ZC")
    return re.sub(r"(?<=\d)[.,]0+$", "", name)


def _joined_by_name(sets: np.ndarray, names: np.ndarray) -> np.ndarray:
    named, count = names != "", sets.max(initial=-1) + 1
    links = np.array([sets[named], count + pd.factorize(names[named])[0]])
    return components(count + named.sum(), links)[sets]
