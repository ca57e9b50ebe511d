"""A long text gives the results of the plain computation, without ever holding all of it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import tiny
import tokenizers
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from tqdm import tqdm

from readability_lightning.core import tokenizer as tokenising
from readability_lightning.graphs.tracing import write_graphs
from readability_lightning.nn import backbone
from readability_lightning.nn.frozen import FrozenEncoder
from readability_lightning.nn.network import Network
from readability_lightning.scoring import onnx

SPECIAL = tokenising.SpecialTokens([0], [2], pad=1, mask=4, unknown=3)


def unsplit_bpe():
    """As Llama's: no splitting into words, and a space in front of whatever it is given."""
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="[UNK]"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    trainer = tokenizers.trainers.BpeTrainer(special_tokens=tiny.SPECIAL, show_progress=False)
    backend.train_from_iterator([" ".join(tiny.WORDS), "a" * 40], trainer)
    return backend


TOKENIZERS = {kind: tiny.make_tokenizer(kind) for kind in ("wordpiece", "unigram", "bytes")} | {"bpe": unsplit_bpe()}
FRAGMENTS = [*(f" {word}" for word in tiny.WORDS), " ", "\n\n", "é", "漢字", "😀", "a" * 7, "a" * 301, " " * 150]


@pytest.mark.parametrize("kind", TOKENIZERS)
@settings(max_examples=25)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=30, max_size=120).map("".join))
def test_a_text_tokenised_in_pieces_has_the_tokens_of_the_whole(kind, text):
    tokenizer, text = tokenising.Tokenizer(TOKENIZERS[kind], SPECIAL), f"cat{text}"
    whole = tokenizer.backend.encode(text, add_special_tokens=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenising, "PIECE", 101)
        patch.setattr(tokenising, "OVERLAP", 64)
        before, ids, after = tokenizer.encode(["dog", text, ""])
        assert tokenizer.token_ends(text).tolist() == [end for _, end in whole.offsets]
    assert ids.tolist() == whole.ids
    assert before.tolist() == tokenizer.backend.encode("dog", add_special_tokens=False).ids
    assert after.tolist() == [SPECIAL.unknown]


def test_the_tokenizer_never_gets_a_long_text_whole():
    tokenizer, lengths = tokenising.Tokenizer(TOKENIZERS["bytes"], SPECIAL), []

    class Watched:
        def encode(self, text, **options):
            lengths.append(len(text))
            return TOKENIZERS["bytes"].encode(text, **options)

        def encode_batch_fast(self, texts, **options):
            return [self.encode(text, **options) for text in texts]

    tokenizer.backend = Watched()
    assert len(tokenizer.encode([" cat dog" * 15_000])[0]) == len(tokenizer.token_ends(" cat dog" * 15_000)) == 30_000
    assert max(lengths) < 40_000


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


@pytest.mark.parametrize(
    ("task", "option"),
    [
        ("readability", "--model.token_pooling=attention"),
        ("readability", "probe"),
        ("discourse", "--model.span_vector=mean"),
        ("discourse", "--model.span_vector=marker"),
    ],
)
def test_a_network_and_its_export_pool_a_few_windows_at_a_time(task, option, parts, tmp_path, monkeypatch):
    built = parts(task=task) if option == "probe" else parts(option, task=task)
    network = built.network.eval()
    if option == "probe":
        weight = np.random.default_rng(0).normal(size=(2, 64)).astype(np.float32)
        network = FrozenEncoder(network.backbone.model, network.spec).projected(weight, weight[:, 0].copy()).eval()
    for name, parameter in network.named_parameters():
        if not name.startswith("backbone"):  # an untrained head weighs all tokens alike
            torch.nn.init.normal_(parameter, std=0.3)
    examples = built.recipe.task.encode(built.corpus, network.spec)
    short = max(examples, key=lambda example: len(example.tokens))
    # Units that cross windows and cuts, overlap, and leave tokens out.
    ranges = np.array([[3, 2400], [10, 11], [700, 1500], [1499, 1530], [2450, 2500]])[: len(short.rows)]
    long = replace(
        short,
        tokens=np.random.default_rng(0).integers(5, 90, 2500),
        ranges={name: ranges + shift for name, shift in zip(short.ranges, itertools.count(0, -1))},
        cuts=[100, 105, 1000],
    )
    documents, all_states = [short, long], len(long.tokens) * network.backbone.width
    batch = network.collate(documents)
    monkeypatch.setattr(backbone, "CPU_PASS", (128, 64))
    with torch.no_grad():
        expected = [tensor.numpy() for tensor in Network.answer(network, batch, detail=True)]
        with LargestTensor() as largest:
            answered = network.answer(batch, detail=True)
    assert largest.size < all_states / 4

    write_graphs(network, short, tmp_path)
    run_graph, sizes = onnx.run_graph, []

    def watched(session, inputs):
        sizes.extend(array.size for array in inputs.values())
        return run_graph(session, inputs)

    monkeypatch.setattr(onnx, "run_graph", watched)
    results = list(onnx.OnnxNetwork(tmp_path, network.spec).infer(documents, True, tqdm(disable=True)))
    assert max(sizes) < len(long.tokens) * 2
    exported = np.concatenate([r.values for r in results]), np.concatenate([r.sequences for r in results])
    for actual, reference in zip([*answered, *exported], expected * 2, strict=True):
        np.testing.assert_allclose(actual, reference, atol=1e-4)
