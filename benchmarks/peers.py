"""One peer's training within a budget. It imports nothing of ours, so that AutoGluon can have its own environment.

    python peers.py trainer|autogluon SECONDS TRAIN TEST OUT BACKBONE

The tables are Parquet files with the columns text, target and group, and for spans type and essay. OUT is an .npz file
with `predicted` for TEST, and `seconds`: the time until the model was trained, without its predictions.
"""

import sys
import tempfile
import time

STARTED = time.perf_counter()

import numpy as np  # noqa: E402 (imports count as time)
import pandas as pd  # noqa: E402

PILOT_STEPS = 12


def trainer(train, test, seconds, scratch, backbone):
    """transformers' `Trainer` with its defaults, for its three epochs or as many steps as the budget holds."""
    import transformers

    tokenizer, classes = transformers.AutoTokenizer.from_pretrained(backbone), "type" in train

    def rows(table):
        texts = table["type"] + ": " + table["text"] if classes else table["text"]
        encoded = tokenizer(texts.tolist(), truncation=True, max_length=512)["input_ids"]
        return [{"input_ids": ids, "labels": label} for ids, label in zip(encoded, table["target"], strict=True)]

    def fitted(steps):
        transformers.set_seed(0)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            backbone, num_labels=int(train["target"].max()) + 1 if classes else 1, dtype="float32"
        )
        settings = transformers.TrainingArguments(scratch, max_steps=steps, save_strategy="no", use_cpu=True)
        peer = transformers.Trainer(model, settings, train_dataset=training, processing_class=tokenizer)
        return peer, peer.train().metrics["train_runtime"]

    # The rate must decay to 0 within the budget, so a pilot finds the pace. Its time is not counted.
    training, before = rows(train), time.perf_counter()
    steps = int(PILOT_STEPS * (seconds - before + STARTED) / fitted(PILOT_STEPS)[1])
    pilot = time.perf_counter() - before
    peer, _ = fitted(max(1, min(steps, 3 * -(-len(train) // 8))))
    spent = time.perf_counter() - STARTED - pilot
    testing = rows(test)
    order = np.argsort([len(row["input_ids"]) for row in testing])
    margins = peer.predict([testing[at] for at in order]).predictions.reshape(len(test), -1)[np.argsort(order)]
    return np.exp(margins) / np.exp(margins).sum(1, keepdims=True) if classes else margins, spent


def autogluon(train, test, seconds, scratch, _backbone):
    """`TabularPredictor` with its default preset. It validates on whole groups, or its choice of model would leak."""
    from autogluon.tabular import TabularPredictor

    classes = "type" in train
    tuning = train["group"].isin(train["group"].drop_duplicates().sample(frac=0.15, random_state=0))
    train, test = train.drop(columns="group"), test.drop(columns=["group", "target"])
    predictor = TabularPredictor("target", eval_metric="log_loss" if classes else "rmse", path=scratch)
    predictor.fit(train[~tuning], train[tuning], time_limit=seconds)
    spent = time.perf_counter() - STARTED
    predicted = predictor.predict_proba(test).sort_index(axis=1) if classes else predictor.predict(test)
    return predicted.to_numpy().reshape(len(test), -1), spent


if __name__ == "__main__":
    name, budget, train_file, test_file, out, model_name = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        tables = pd.read_parquet(train_file), pd.read_parquet(test_file)
        train_peer = {"trainer": trainer, "autogluon": autogluon}[name]
        values, taken = train_peer(*tables, float(budget), folder, model_name)
    np.savez(out, predicted=values, seconds=taken)
