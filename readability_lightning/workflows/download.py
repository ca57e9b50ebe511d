"""The `download` command."""

import logging
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pooch
import requests

from readability_lightning.core.errors import Failure, UserError, first_line, require, some
from readability_lightning.data.tables import PathLike
from readability_lightning.runs.atomic import replacing

log = logging.getLogger(__name__)

CLEAR_URL = (
    "https://raw.githubusercontent.com/scrosseye/CLEAR-Corpus/dbf1cf0df30bf6be8b0691d2c078b75043ca6199/"
    "CLEAR_corpus_final.xlsx"
)
CLEAR_SHA256 = "e87a19a29c12a441e0c4f11a4e49897ff24ac7dff240ee7397283a050a902cc7"

_CLEAR = "The CLEAR corpus (Crossley, Heintz, Choi, Batchelor, Karimi and Malatinszky; judged by teachers)"
_PERSUADE = "The PERSUADE corpus (Crossley, Baffour, Tian, Franklin, Benner and Boser; rated by trained raters)"

# name: (credit, Kaggle's competition)
CORPORA = {
    "clear": (_CLEAR, None),
    "commonlit": (_CLEAR, "commonlitreadabilityprize"),
    "feedback-effectiveness": (_PERSUADE, "feedback-prize-effectiveness"),
    "feedback-2021": (_PERSUADE, "feedback-prize-2021"),
}


def download(name: str, *, out: PathLike | None = None) -> Path:
    """Fetch a public corpus, unless it is there already, and give the path of its table.

    Args:
        name: clear, or from Kaggle commonlit, feedback-effectiveness or feedback-2021.
        out: The folder for it. By default, data/NAME.
    """
    name = next((short for short, (_, competition) in CORPORA.items() if competition == name), name)
    require(name in CORPORA, f"There is no corpus {name!r}. The corpora are {some(CORPORA)}.")
    (credit, competition), folder = CORPORA[name], Path(out or f"data/{name}").expanduser()
    require(not folder.is_file(), f"{folder} is a file. --out names a folder.")
    log.warning("%s\nis under CC BY-NC-SA 4.0: non-commercial use only, with credit, and on the same terms.", credit)
    try:
        return _from_kaggle(competition, folder) if competition else _from_owners(folder)
    except requests.RequestException as error:
        raise Failure(f"The download failed: {first_line(error)}\nCheck the network, and repeat the command.") from None


def _from_owners(folder: Path) -> Path:
    path = folder / "CLEAR_corpus_final.xlsx"
    if path.exists():  # pooch would overwrite it
        same = pooch.file_hash(path) == CLEAR_SHA256
        require(same, f"{path} is not the owners' file. Move it away, or choose another --out.")
        return path
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(CLEAR_URL, f"sha256:{CLEAR_SHA256}", path.name, folder)
    except ValueError:
        raise Failure(f"{CLEAR_URL} did not have the expected checksum, so it was not kept. Try again.") from None
    return path


def _from_kaggle(competition: str, folder: Path) -> Path:
    import kagglehub
    from kagglehub.exceptions import UnauthenticatedError

    if (table := folder / "train.csv").exists():
        return table
    require(not any(folder.glob("*")), f"{folder} holds other files. Choose a new or empty folder for --out.")
    credentials = (
        "Create an API token at https://www.kaggle.com/settings, and put it in KAGGLE_API_TOKEN or "
        "~/.kaggle/access_token (or save kaggle.json in ~/.kaggle)."
    )
    logging.getLogger("kagglehub").setLevel(logging.WARNING)
    try:
        with replacing(folder.resolve()) as draft, redirect_stdout(sys.stderr):  # stdout is for the path
            fetched = Path(kagglehub.competition_download(competition, output_dir=str(draft)))
            if fetched != draft:  # in its own notebooks, Kaggle mounts the files instead
                shutil.copytree(fetched, draft)
    except UnauthenticatedError:
        raise UserError(f"Kaggle needs your credentials. {credentials}") from None
    except ValueError as error:
        raise UserError(f"{first_line(error)}. {credentials}") from None
    except requests.HTTPError as error:
        status = None if error.response is None else error.response.status_code
        require(status != 401, f"Kaggle refused your credentials. {credentials}")
        rules = f"https://www.kaggle.com/competitions/{competition}/rules"
        require(status != 403, f"Kaggle gives these files once you have accepted the rules, at {rules}.")
        raise
    return table
