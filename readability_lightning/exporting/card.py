"""An export's model card, and the list of what scoring it needs."""

import re
from importlib.metadata import requires
from pathlib import Path

from readability_lightning.core.nested import flatten
from readability_lightning.runs.manifest import ExportCheck
from readability_lightning.scoring.scorer import Scorer

_SCORING = (
    "chardet",
    "docstring-parser",
    "filelock",
    "ftfy",
    "jinja2",
    "jsonargparse",
    "markdown-it-py",
    "msgspec",
    "numpy",
    "onnxruntime",
    "pandas",
    "pyyaml",
    "rapidfuzz",
    "spylls",
    "syntok",
    "tokenizers",
    "tqdm",
    "wordfreq",
)
"""What scoring an export imports, for text, CSV, JSON and HTML files."""


def requirements(source: Scorer) -> str:
    """The export's requirements.txt: those of our own requirements that it needs, with their version limits."""
    needed = {*_SCORING, *(name for scorer in source.with_ancestors() for name in scorer.packages)}
    ours = requires("readability-lightning") or []
    return "".join(f"{line}\n" for line in ours if re.split(r"[^\w-]", line)[0] in needed)


def _code(text: object) -> str:
    """Users' text in a code span, where no renderer reads it as markup."""
    return "`" + re.sub(r"[`\s]+", " ", str(text)) + "`"


def describe_check(check: ExportCheck) -> list[str]:
    """What was quantised, and how the export compared with its source."""
    lines = [
        f"On {check.rows} sampled rows, in texts of {check.words[0]} to {check.words[1]} words, it differs "
        f"from its run by {check.drift:.2%} of the predictions' spread, and by {check.largest:.2g} at most."
    ]
    if check.network_drift is not None:
        lines.append(
            f"Its networks differ by {check.network_drift:.2%}. "
            "The rest comes from rows that this moves across a split in a tree."
        )
    if check.products:
        lines.append(f"{check.int8_products} of {check.products} matrix products are int8; the rest is float32.")
        lines += [
            f"With {share:.0%} of them it drifted by {drift:.1%}, which is too far." for share, drift in check.refused
        ]
    return lines


def model_card(source: Scorer, backbones: list[str], check: ExportCheck) -> str:
    run, target, profile = source.run, source.target, source.profile
    metrics, (trained, _) = run.metrics, run.seen()
    measured = {name: value for name, value in flatten(metrics, separator=": ").items() if isinstance(value, float)}
    scores = [f"- {_code(name)}: {value:.4f}" for name, value in measured.items() if not name.startswith("last_step")]
    limits = ["It has learnt its raters' judgements, with their biases. Do not let it alone decide about a person."]
    if run.learnt_nothing:
        limits.insert(0, f"{run.learnt_nothing.capitalize()}.")
    if profile.scripts:
        limits.append(
            f"The training texts have about {profile.least_length:,.0f} to {profile.most_length:,.0f} characters, in "
            f"{_code(', '.join(profile.scripts))} script. A text far from them gets a `warning`."
        )
    limits += target.notes()
    built_on = f", on {', '.join(map(_code, backbones))}" if backbones else ""
    sections = {
        f"# A {source.task.name} model": [
            f"An export of a `{run.kind}` run of readability_lightning{built_on}. "
            f"It predicts {', '.join(map(_code, target.columns))}.",
            "```sh\npip install -r THIS_FOLDER/requirements.txt\n"
            "pip install --no-deps PATH_TO_readability_lightning    # a checkout or a wheel\n"
            "readability-lightning score THIS_FOLDER new.csv\n```",
        ],
        "## Data": [
            f"{len(trained):,} labelled documents from {_code(Path(source.data_settings.path or '').name)}. "
            "This folder holds hashes of them, and no row's id or label. Someone determined could recover phrases of "
            "short texts from `minhash/`: delete it before sharing if they are private, and `evaluate` then "
            "recognises only exact copies."
        ],
        "## Licence": [
            "The terms of the training data and of any backbone pass to this model; check both before you share it. "
            "If the data is from CommonLit (CLEAR) or Feedback Prize (PERSUADE), CC BY-NC-SA 4.0 bars commercial use."
        ],
        "## Metrics": [
            f"Of the source run, on {metrics['rows']:,} out-of-fold rows." if scores else "No row was validated.",
            "\n".join(scores),
            " ".join(describe_check(check)),
        ],
        "## Limits": ["\n".join(f"- {limit}" for limit in limits)],
    }
    return "\n\n".join(block for heading, blocks in sections.items() for block in (heading, *blocks) if block) + "\n"
