"""Tiny backbones and learnable data, made without the network."""

import numpy as np
import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

EASY = ["cat", "dog", "sun", "run", "big", "red", "mom", "hat"]
HARD = ["notwithstanding", "epistemology", "jurisdiction", "thermodynamic", "heretofore", "paradigm"]
CLASSES = {"Ineffective": ["dunno", "stuff"], "Adequate": ["maybe", "okay"], "Effective": ["research", "proves"]}
TYPES = ["Lead", "Claim", "Evidence"]
WORDS = [*EASY, *HARD, *(word for words in CLASSES.values() for word in words), *TYPES, "start", "end", "(", ")"]
SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]

_BERT = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
_BERT |= {"max_position_embeddings": 66}
_DEBERTA = _BERT | {"relative_attention": True, "position_biased_input": False, "pos_att_type": ["p2c", "c2p"]}
_BART = {f"{side}_{key}": v for side in ("encoder", "decoder") for key, v in [("layers", 2), ("attention_heads", 2)]}

# name: (model type, kind of tokenizer, config)
FAMILIES = {
    "bert": ("bert", "wordpiece", _BERT),
    "roberta": ("roberta", "bytes", _BERT),
    "deberta-v1": ("deberta", "bytes", _DEBERTA),
    "deberta-v2": ("deberta-v2", "unigram", _DEBERTA | {"conv_kernel_size": 3, "conv_act": "gelu"}),
    "deberta-v3": (
        "deberta-v2",
        "unigram",
        _DEBERTA | {"position_buckets": 16, "norm_rel_ebd": "layer_norm", "share_att_key": True},
    ),
    "electra": ("electra", "wordpiece", _BERT | {"embedding_size": 16}),
    "xlnet": ("xlnet", "unigram", {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 48}),
    "albert": ("albert", "unigram", _BERT | {"embedding_size": 16}),
    "funnel": (
        "funnel",
        "wordpiece",
        {"d_model": 32, "block_sizes": [1, 1, 1], "n_head": 2, "d_head": 16, "d_inner": 48},
    ),
    "bart": ("bart", "bytes", _BART | {"d_model": 32, "encoder_ffn_dim": 48, "encoder_layerdrop": 0.5}),
    "gpt2": ("gpt2", "bytes", {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 64}),
    "modernbert": ("modernbert", "bytes", _BERT | {"local_attention": 16, "cls_token_id": 0, "sep_token_id": 2}),
    "llama": ("llama", "bytes", _BERT | {"num_key_value_heads": 1}),
}


def make_tokenizer(kind, template="[CLS] $A [SEP]"):
    letters = [chr(code) for code in range(33, 127)] + ["¶"]
    if kind == "wordpiece":
        pieces = [*SPECIAL, *letters, *(f"##{c}" for c in letters), *(w.lower() for w in WORDS if len(w) > 1)]
        tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
    elif kind == "unigram":
        pieces = [*SPECIAL, "▁", *letters[:-1], *(f"▁{word}" for word in WORDS), *TYPES]
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
        tokenizer.normalizer = normalizers.Strip()
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False)
        tokenizer.train_from_iterator([" " + " ".join(WORDS), *TYPES], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=[("[CLS]", 0), ("[SEP]", 2)])
    tokenizer.enable_truncation(20)  # as some hub tokenizers are saved
    return tokenizer


def save_backbone(folder, family="bert"):
    model_type, kind, settings = FAMILIES[family]
    template = {"gpt2": "$A", "llama": "[CLS] $A", "xlnet": "$A [SEP] [CLS]"}.get(family, "[CLS] $A [SEP]")
    names = dict(zip(["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"], SPECIAL, strict=True))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=make_tokenizer(kind, template),
        padding_side="left" if family == "xlnet" else "right",
        **({"eos_token": "[SEP]"} if family == "gpt2" else names),
    )
    ids = {"pad_token_id": None if family == "gpt2" else 1, "bos_token_id": 0, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **ids, **settings)
    if family == "funnel":
        config.architectures = ["FunnelModel"]
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).half().save_pretrained(folder)  # half, as some hub weights are
    tokenizer.save_pretrained(folder)
    return folder


def rated_texts(count=60, seed=0):
    """The more hard words, the lower the target. The first row is the benchmark."""
    random = np.random.default_rng(seed)
    rows = []
    for index in range(count):
        hard = np.arange(12) < 4 if index == 0 else random.random(random.integers(10, 25)) < random.random()
        text = " ".join(random.choice(HARD if is_hard else EASY) for is_hard in hard)
        target = 0.0 if index == 0 else 1.001 - 3 * hard.mean()
        rows.append(
            {"id": f"{seed}{index:03}E2", "excerpt": text, "target": target, "standard_error": 0.5 * bool(index)}
        )
    return pd.DataFrame(rows)


def rated_essays(count=90, seed=0):
    """`Ideas`, 0 to 10, rises with the length. `Style`, in words, rises with the hard words, and some rows lack it."""
    random, rows = np.random.default_rng(seed), []
    for index in range(count):
        sentences, share = random.integers(3, 14), random.random()
        words = [[random.choice(HARD if random.random() < share else EASY) for _ in range(6)] for _ in range(sentences)]
        style, second = (LEVELS[int(np.clip(3 * share + noise, 0, 2))] for noise in (0, random.normal(0, 0.3)))
        rows.append(
            {
                "id": f"{seed}-{index}",
                "text": " ".join(" ".join(sentence) + "." for sentence in words),
                "Ideas": sentences - 3,
                "Style": style if index % 5 else None,
                "Ideas 2": np.clip(sentences - 3 + random.integers(-1, 2), 0, 10),
                "Style 2": second,
                "school": "North" if index % 3 else "South",
            }
        )
    return pd.DataFrame(rows)


LEVELS = ["low", "mid", "high"]
RUBRIC = {"data.target_column": ["Ideas", "Style"], "data.levels": LEVELS, "data.folds": 3}
"""The settings for `rated_essays`."""


def rated_spans(count=30, seed=0):
    """A span's words give away its class."""
    random = np.random.default_rng(seed)
    rows = []
    for essay in range(count):
        labels = random.choice(list(CLASSES), random.integers(1, 6))
        spans = [" ".join([*random.choice(CLASSES[label], 3), *random.choice(EASY, 3)]) + "." for label in labels]
        text = "".join(span + random.choice([" ", "\n\n", " paradigm "]) for span in spans)
        for index, (span, label) in enumerate(zip(spans, labels, strict=True)):
            row = [f"{seed}{essay:02}{index}", f"e{essay}", span, random.choice(TYPES), label, text]
            rows.append(row)
    columns = ["discourse_id", "essay_id", "discourse_text", "discourse_type", "discourse_effectiveness", "full_text"]
    return pd.DataFrame(rows, columns=columns)


CUES = {"Lead": ["sun", "red"], "Claim": ["cat", "dog"], "Evidence": ["jurisdiction", "heretofore"]}


def marked_essays(count=40, seed=0):
    """A span's words give away its type and class. Its first clause has the word `start`, and it may have two more."""
    random, rows = np.random.default_rng(seed), []
    for essay in range(count):
        spans, text = [], ""
        for kind in ["Lead", *random.choice(TYPES[1:], random.integers(2, 5))]:
            label = random.choice(list(CLASSES))
            clauses = [
                " ".join([*random.choice(CUES[kind], 2), *random.choice(CLASSES[label], 2)])
                for _ in range(random.integers(1, 4))
            ]
            spans.append(("Start " + ", ".join(clauses) + ".", kind, label))
            text += spans[-1][0] + random.choice([" ", "\n\n", " Paradigm mom hat. "])
        rows += [[f"e{seed}-{essay}", *span, text] for span in spans]
    columns = ["essay_id", "discourse_text", "discourse_type", "discourse_effectiveness", "full_text"]
    return pd.DataFrame(rows, columns=columns)


TABLES = {"readability": rated_texts, "discourse": rated_spans}
