"""The parts of the CPU benchmark. Each takes the parsed options."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import readability_lightning as rl
from benchmarks import training
from benchmarks.accuracy import accuracy
from benchmarks.measure import PROGRAM, alternate, process, show
from readability_lightning.data.labelled import read_labelled
from readability_lightning.tasks import get_task

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
CPU = "--trainer.accelerator=cpu"

PIPELINE = """
import sys, pandas, transformers
texts = sorted(pandas.read_csv(sys.argv[2])["text"], key=len)
scorer = transformers.pipeline("text-classification", sys.argv[1], device="cpu", function_to_apply="none")
pandas.DataFrame(scorer(texts, batch_size=16, truncation=True)).to_csv(sys.argv[3])
"""


def _read(task, path):
    data = read_labelled(get_task(task), get_task(task).data_settings(path=path))
    texts = [data.corpus.texts[document] for document in data.corpus.units["document"]]
    table = pd.DataFrame({"text": data.corpus.unit_texts(), "essay": texts, "type": data.corpus.kinds})
    return table.assign(target=data.true.argmax(1) if data.true.shape[1] > 1 else data.true[:, 0])


def _models(options):
    """A fold of the cpu recipe on our backbone, and its int8 export. Both are kept for the next time."""
    run = Path(options.run)
    if not rl.Run(run).finished:
        rl.fit("readability/cpu", options.texts, out=run, overrides={"model.backbone": BACKBONE, "model.lr": 1.5e-4})
    return run, rl.export(run, out=run.with_name(f"{run.name}-int8"), int8=True).path


def steps(options):
    table = _read("readability", options.texts).sample(options.rows, random_state=0)[["text", "target"]]
    texts, labels = table["text"].tolist(), table["target"].tolist()
    contenders = {
        "ours": lambda: len(table) / training.ours("readability", table, BACKBONE, 16, CPU),
        "`Trainer`, stock": lambda: len(table) / training.trainer(texts, labels, BACKBONE, 16, False, use_cpu=True),
        "`Trainer`, tuned": lambda: len(table) / training.trainer(texts, labels, BACKBONE, 16, True, use_cpu=True),
    }
    training.ours("readability", table[:16], BACKBONE, 16, CPU)  # whoever comes first would pay for the memory
    show(f"training on {len(table)} excerpts", "rows a second", alternate(contenders, options.rounds))


def spans(options):
    table = _read("discourse", options.spans)
    table = table[table["essay"].isin(table["essay"].drop_duplicates().sample(options.essays, random_state=0))]
    texts, essays = (table["type"] + " " + table["text"]).tolist(), table["essay"].tolist()
    labels = table["target"].tolist()
    contenders = {
        "ours": lambda: len(table) / training.ours("discourse", table, BACKBONE, 4, CPU),
        "a span at a time": lambda: (
            len(table) / training.trainer(texts, labels, BACKBONE, 8, True, essays, use_cpu=True)
        ),
    }
    show(
        f"training on {len(table)} spans of {options.essays} essays",
        "spans a second",
        alternate(contenders, options.rounds),
    )


def scoring(options):
    import transformers

    (run, export), table = _models(options), _read("readability", options.heldout)[["text", "target"]]
    with tempfile.TemporaryDirectory() as scratch:
        new, out, peer = (Path(scratch) / name for name in ("new.csv", "out.csv", "peer"))
        table.to_csv(new, index=False)
        transformers.AutoModelForSequenceClassification.from_pretrained(BACKBONE, num_labels=1).save_pretrained(peer)
        transformers.AutoTokenizer.from_pretrained(BACKBONE).save_pretrained(peer)
        errors = {}

        def ours(model):
            seconds, _ = process(*PROGRAM, "score", model, new, "--out", out, "--device=cpu")
            errors[model] = np.sqrt(np.mean((pd.read_csv(out)["score"] - table["target"]) ** 2))
            return len(table) / seconds

        contenders = {
            "the int8 export": lambda: ours(export),
            "`pipeline`": lambda: len(table) / process(sys.executable, "-c", PIPELINE, peer, new, out)[0],
        }
        show(f"scoring {len(table)} excerpts", "texts a second", alternate(contenders, options.rounds), 1)
        speed = ours(run)
    print(
        f"\nRMSE {errors[export]:.4f} from the export, and {errors[run]:.4f} from its run ({speed:.1f} texts a second)."
    )


def startup(options):
    _, export = _models(options)
    with tempfile.TemporaryDirectory() as scratch:
        (text := Path(scratch) / "one.txt").write_text(_read("readability", options.texts)["text"][0], encoding="utf-8")
        contenders = {
            "`import lightning`": lambda: process(sys.executable, "-c", "import lightning")[0],
            "`--help`": lambda: process(*PROGRAM, "--help")[0],
            "one text from the export": lambda: process(*PROGRAM, "score", export, text)[0],
        }
        show("a whole process", "seconds", alternate(contenders, 2 * options.rounds + 1))


def scaling(options):
    _, export = _models(options)
    texts = _read("readability", options.texts)["text"]
    words = " ".join(texts).split()
    sentences = [" ".join(words[start : start + 12]) for start in range(0, len(words), 12)]
    pairs = {
        "excerpts": [texts.sample(count, replace=True, random_state=0) for count in (200, 2000)],
        "rows of 12 words": [np.resize(sentences, count) for count in (2000, 20000)],
        "words in each of 4 texts": [[" ".join(words[i : i + count]) for i in range(4)] for count in (2500, 25000)],
    }
    with tempfile.TemporaryDirectory() as scratch:
        for unit, (small, large) in pairs.items():
            contenders = {}
            for number, rows in enumerate((large, small)):
                pd.DataFrame({"text": rows}).to_csv(path := f"{scratch}/{number}.csv", index=False)
                size = len(rows) if len(large) > len(small) else len(rows[0].split())
                contenders[f"{size:,}"] = lambda path=path: process(*PROGRAM, "score", export, path)
            results = alternate(contenders, options.rounds)
            for index, measure in enumerate(("seconds", "peak GB")):
                show(unit, measure, {name: [pair[index] for pair in values] for name, values in results.items()})


def jobs(options):
    def cv(count):
        with tempfile.TemporaryDirectory() as scratch:
            _read("readability", options.texts)[["text", "target"]][: 4 * options.rows].to_csv(f"{scratch}/x.csv")
            settings = ["--config=readability/cpu", f"--model.backbone={BACKBONE}", "--data.folds=2", CPU]
            return process(
                *PROGRAM, "cv", *settings, f"--data.path={scratch}/x.csv", f"--jobs={count}", f"--out={scratch}/run"
            )[0]

    results = alternate({"`--jobs 1`": lambda: cv(1), "`--jobs 2`": lambda: cv(2)}, options.rounds)
    show(f"`cv` of 2 folds on {4 * options.rows} excerpts", "seconds", results, 1)


def features(options):
    subprocess.run([sys.executable, Path(__file__).with_name("features.py")], check=True)


PARTS = {part.__name__: part for part in (steps, spans, scoring, startup, scaling, jobs, features, accuracy)}
