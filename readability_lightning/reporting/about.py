"""What a report says of a run itself: its data, targets and models."""

from pathlib import Path

from readability_lightning.core.targets import scales_of
from readability_lightning.data.folds import HOLDOUT
from readability_lightning.reporting.evidence import Block
from readability_lightning.runs.folder import Run
from readability_lightning.runs.lineage import with_copies


def about(run: Run, columns: list[str]) -> Block:
    """`columns` are the label columns of its table, if that could be read."""
    data, folds, manifest = run.config["data"], run.folds["fold"], run.manifest
    held = int((folds == HOLDOUT).sum())
    runs = with_copies(run)
    backbones = dict.fromkeys(_backbone(own.config["model"]) for own in runs if "model" in own.config)
    facts = {
        "data": f"{Path(data['path']).name}, {len(folds):,} rows"
        + (f", of which {held:,} are held out" if held else ""),
        "prompt": data.get("prompt"),
        "targets": "; ".join(_targets(run, columns)),
        "validation": f"{len(run.numbered_folds)} of {folds.max() + 1} folds"
        + (f", grouped by {data['group_column']}" if data.get("group_column") else ""),
        "model": ", ".join(dict.fromkeys(own.kind for own in runs)),
        "built on": ", ".join(Path(p.name).name for own in runs for p in own.manifest.parents if not p.folder) or None,
        "backbones": ", ".join(backbones) or "none: counts and n-grams alone",
        "texts": "read whole, as essays, with their length and paragraphs" if manifest.essays else None,
        "software": f"readability_lightning {manifest.versions.get('readability-lightning', '')}",
    }
    return Block("The model", [{"what": name, "is": str(value)} for name, value in facts.items() if value is not None])


def _backbone(model: dict[str, object]) -> str:
    name = str(model["backbone"])
    layers = f" (its lowest {model['layers']} layers)" if model.get("layers") else ""
    return (Path(name).name if Path(name).is_absolute() else name) + layers


def _targets(run: Run, columns: list[str]) -> list[str]:
    target, scales = run.target, scales_of(run.target)
    if not scales:
        return [f"the classes {', '.join(target.columns)}"]
    names = target.columns if len(scales) > 1 else columns or [run.config["data"].get("target_column") or "the target"]
    shown = []
    for name, scale in zip(names, scales, strict=True):
        levels = scale.level_names
        scale_name = ", ".join(levels) if len(levels) <= 10 else f"{levels[0]} to {levels[-1]}"
        shown.append(f"{name} ({scale_name})" if levels else str(name))
    return shown
