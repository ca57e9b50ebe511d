"""Training speed and memory in bf16, on random weights and random words. It needs no network and no data."""

import tempfile

import numpy as np
import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from benchmarks import training
from benchmarks.measure import alternate, show

LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
DEBERTA = {"relative_attention": True, "position_buckets": 256, "position_biased_input": False, "share_att_key": True}
DEBERTA |= {"norm_rel_ebd": "layer_norm", "pos_att_type": ["p2c", "c2p"], "type_vocab_size": 0}
SHAPES = {
    "roberta-large": {"model_type": "roberta", "vocab_size": 50265, "max_position_embeddings": 514, **LARGE},
    "deberta-v3-large": {"model_type": "deberta-v2", "vocab_size": 128100, **LARGE, **DEBERTA},
}
WORDS = [f"w{number}" for number in range(500)]
BATCH, WARM_UP = 8, 5


def _save(shape, folder):
    names = {
        "cls_token": "<s>",
        "pad_token": "<pad>",
        "sep_token": "</s>",
        "unk_token": "<unk>",
        "mask_token": "<mask>",
    }
    backend = Tokenizer(models.WordLevel({word: i for i, word in enumerate([*names.values(), *WORDS])}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names).save_pretrained(folder)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):  # a CPU takes long to draw the weights
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**shape, pad_token_id=1))
    model.save_pretrained(folder)


def run(rounds, steps=25, shapes=SHAPES):
    """Without a GPU it runs on the CPU, which only tiny shapes make bearable."""
    random, on_gpu = np.random.default_rng(0), torch.cuda.is_available()
    lengths = random.integers(180, 320, BATCH * (WARM_UP + steps))  # like CommonLit's
    table = pd.DataFrame(
        {"text": [" ".join(random.choice(WORDS, n)) for n in lengths], "target": random.normal(size=len(lengths))}
    )
    texts, labels, tokens = table["text"].tolist(), table["target"].tolist(), BATCH * steps * lengths.mean()
    for name, shape in shapes.items():
        with tempfile.TemporaryDirectory() as folder:
            _save(shape, folder)

            def measured(seconds):
                return tokens / seconds, torch.cuda.max_memory_allocated() / 1e9 if on_gpu else np.nan

            def ours(*options, folder=folder):
                options += ("--trainer.precision=bf16-mixed", "--resume.every=1000")
                return measured(training.ours("readability", table, folder, BATCH, *options, skip=WARM_UP))

            def peer(tuned, folder=folder):
                options = {"skip": WARM_UP, "bf16": True, "use_cpu": not on_gpu}
                return measured(training.trainer(texts, labels, folder, BATCH, tuned, **options))

            contenders = {
                "ours": ours,
                "ours with AWP": lambda: ours("--awp.enabled=true", "--awp.start_epoch=0"),
                "`Trainer`, stock": lambda: peer(False),
                "`Trainer`, tuned": lambda: peer(True),
            }
            results = alternate(contenders, rounds)
        for index, (unit, digits) in enumerate([("tokens a second", 0), ("peak GB", 1)]):
            show(name, unit, {who: [pair[index] for pair in pairs] for who, pairs in results.items()}, digits)
