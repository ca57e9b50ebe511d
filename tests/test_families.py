"""One contract for every backbone family, on both tasks."""

from dataclasses import replace

import pytest
import tiny
import torch
import transformers

from readability_lightning.nn import pretrained
from readability_lightning.nn.families import family_of
from readability_lightning.nn.network import load_network, save_network
from readability_lightning.runs.atomic import write_json
from readability_lightning.runs.stored import read_json
from readability_lightning.training.optimiser import parameter_groups

OPTIONS = {
    "readability": ["--model.losses={rmse: 1, qwk: 1, bradley_terry: 1}"],
    "discourse": ["--model.markers=tokens", "--model.length_prior=true"],
}


def labelled_batch(built, examples):
    batch = built.network.collate(examples)
    return replace(batch, true=built.data.true[batch.rows])


@pytest.mark.parametrize("task", OPTIONS)
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_contract(family, task, parts, backbone, tmp_path):
    built = parts("--model.backbone", backbone(family), "--model.window=48", *OPTIONS[task], task=task)
    network, module = built.network, built.module
    ordered = sorted(built.data.training, key=lambda example: len(example.tokens))
    examples = [ordered[0], ordered[len(ordered) // 2], ordered[-2], ordered[-1]]
    batch = labelled_batch(built, examples)
    assert {parameter.dtype for parameter in network.parameters()} == {torch.float32}
    assert all(part.training for part in network.modules())
    assert network.backbone.family.causal == (family in ("gpt2", "llama"))

    # Rates rise in the order in which the forward pass reaches the layers.
    groups = parameter_groups(network)
    rate = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    reached = []
    hooks = [
        part.register_forward_pre_hook(lambda part, _: reached.append(rate.get(part.weight)))
        for part in network.backbone.modules()
        if "Norm" in type(part).__name__
    ]
    network.backbone(network.collate([replace(ordered[0], tokens=ordered[0].tokens[:20])]))
    for hook in hooks:
        hook.remove()
    assert reached == sorted(reached)
    assert reached[-1] == 3e-3
    layers = {"albert": 1, "funnel": 5}.get(family, 2)
    assert rate[network.backbone.model.get_input_embeddings().weight] == pytest.approx(3e-3 * 0.95**layers)
    assert set(rate) == {parameter for parameter in network.parameters() if parameter.requires_grad}
    frozen = [name for name, parameter in network.named_parameters() if not parameter.requires_grad]
    assert all(any(word in name for word in ("pooler", "mask_emb", "seg_embed", "r_s_bias")) for name in frozen), frozen

    # A step in each precision reaches every parameter, as DDP needs, and lowers the loss.
    optimiser = torch.optim.AdamW([group | {"lr": group["lr"] / 10} for group in groups])
    for half in (False, True):
        before = module.losses(batch)["loss"].item()
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            loss = module.losses(batch)["loss"]
        assert loss.dtype == torch.float32
        loss.backward()
        assert all(parameter.grad is not None and parameter.grad.isfinite().all() for parameter in rate)
        optimiser.step()
        assert module.losses(batch)["loss"].item() < before

    with torch.no_grad():
        network.eval().settle()
        together = network.predict(batch)
        alone = torch.cat([network.predict(network.collate([example])) for example in examples])
        torch.testing.assert_close(together, alone, atol=1e-5, rtol=0)
        torch.testing.assert_close(network.answer(batch, detail=True)[0], together)
        # The head is barely trained and might hide a difference in the states.
        states = torch.cat([network.backbone(network.collate([example])) for example in examples])
        torch.testing.assert_close(network.backbone(batch), states, atol=1e-4, rtol=0)

        save_network(network, tmp_path / "model")
        reloaded = load_network(built.recipe.task, tmp_path / "model")
        again = built.recipe.task.encode(built.corpus, reloaded.spec)
        again = [next(e for e in again if e.rows[0] == example.rows[0]) for example in examples]
        torch.testing.assert_close(reloaded.predict(reloaded.collate(again)), together, atol=1e-6, rtol=0)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_one_word_and_overlong_texts_run_with_the_largest_window(family, parts, backbone):
    built = parts("--model.backbone", backbone(family), "--model.window=100")
    example = built.data.training[0]
    for length in (1, 300):
        tokens = example.tokens[:1].repeat(length)
        states = built.network.backbone(built.network.collate([replace(example, tokens=tokens)]))
        assert states.shape == (length, 32)
        assert states.isfinite().all()


@pytest.mark.parametrize("family", ["bert", "deberta-v3", "gpt2", "bart", "modernbert"])
def test_gradient_checkpointing_gives_the_same_gradients(family, parts, backbone):
    gradients = []
    for checkpointing in ("false", "true"):
        built = parts("--model.backbone", backbone(family), "--model.gradient_checkpointing", checkpointing)
        built.module.losses(labelled_batch(built, built.data.training[:4]))["loss"].backward()
        gradients.append([p.grad for p in built.network.parameters() if p.requires_grad])
    assert built.network.backbone.model.is_gradient_checkpointing
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("family", ["bert", "gpt2", "xlnet", "funnel", "bart"])
def test_backbone_dropout_is_a_setting(family, parts, backbone):
    for dropout, repeatable in [("0", True), ("null", False)]:
        built = parts("--model.backbone", backbone(family), "--model.backbone_dropout", dropout)
        batch = built.network.collate(built.data.training[:2])
        assert torch.equal(built.network.backbone(batch), built.network.backbone(batch)) == repeatable


def test_frozen_layers_leave_the_upper_ones_and_added_tokens_trainable(parts):
    def trainable(built):
        return {name for name, p in built.network.backbone.model.named_parameters() if p.requires_grad}

    upper = trainable(parts("--model.frozen_layers=1"))
    assert upper
    assert all(name.startswith("encoder.layer.1.") for name in upper)
    with_markers = trainable(parts("--model.frozen_layers=1", "--model.markers=tokens", task="discourse"))
    assert with_markers - upper == {"embeddings.word_embeddings.weight"}


@pytest.mark.parametrize(
    ("model_type", "settings", "causal"),
    [
        ("qwen3", {}, True),
        ("gemma", {}, True),
        ("mixtral", {"num_local_experts": 4}, True),
        ("bert", {"is_decoder": True}, True),
        ("gemma3_text", {"use_bidirectional_attention": True}, False),  # as EmbeddingGemma is
    ],
)
def test_a_decoder_is_known_by_what_its_tokens_see(model_type, settings, causal, tmp_path):
    sizes = tiny.FAMILIES["llama"][2] | {"vocab_size": 20, "head_dim": 16}
    config = transformers.AutoConfig.for_model(model_type, **sizes, **settings)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    model = pretrained.load_weights(str(tmp_path), pretrained.load_config(str(tmp_path), None))
    assert family_of(model.config).causal == causal


def test_a_decoders_marker_sees_its_span_and_a_saved_network_keeps_its_marker(parts, backbone, tmp_path):
    options = ["--model.span_vector=marker", "--model.across_spans=none", "--model.window=64"]
    built = parts("--model.backbone", backbone("llama"), *options, task="discourse")
    example = min(built.data.training, key=lambda example: len(example.tokens))
    changed = replace(example, tokens=example.tokens.copy())
    changed.tokens[example.ranges["text"][0, 0] + 1] += 1

    def sees_the_span():
        network = load_network(built.recipe.task, tmp_path / "model")
        return not torch.equal(*(network.predict(network.collate([one]))[0] for one in (example, changed)))

    save_network(built.network, tmp_path / "model")
    assert sees_the_span()
    config = read_json(tmp_path / "model/config.json")
    del config["observed_causal"]  # as in run format 2, whose networks trained on the opening marker
    write_json(tmp_path / "model/config.json", config)
    assert not sees_the_span()
