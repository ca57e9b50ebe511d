"""Any Hugging Face encoder, as a function from documents of any length to one state a token."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from readability_lightning.core.errors import require
from readability_lightning.core.settings import ModelSettings
from readability_lightning.nn.batch import Batch
from readability_lightning.nn.families import depth_outside_layers, family_of, longest_input

# The most tokens in one pass through the model, and the most of them that may be padding. A CPU is fastest
# while activations fit its cache, and starts a pass cheaply; an accelerator wants few, large passes.
CPU_PASS = (2048, 64)
ACCELERATOR_PASS = (16384, 4096)

AcrossLayers = Callable[[list[Tensor]], Tensor]
"""From every layer's states to one state a token."""


class Backbone(nn.Module):
    def __init__(self, model: Any, window: int, pad: int) -> None:
        super().__init__()
        self.model = model
        self.family = family_of(model.config)
        self.window = min(window, longest_input(model.config) or window)
        self.pad, self.multiple = pad, self.family.fixed_padding or 1
        self.grown = False
        with torch.no_grad():
            states = self._probe()
        self.state_count, self.width = len(states), states[-1].shape[-1]

    def forward(self, batch: Batch, across_layers: AcrossLayers | None = None) -> Tensor:
        """(T, H) float32 states of the last layer, or of `across_layers` applied to every layer's."""
        starts: list[int] = []
        parts, total = [], 0
        for _, states in self.in_passes(batch, across_layers):
            parts.append(states.flatten(0, 1))
            starts.extend(range(total, total + len(parts[-1]), states.shape[1]))
            total += len(parts[-1])
        index = torch.tensor(starts, device=batch.input_ids.device)[batch.token_window] + batch.token_position
        return torch.cat(parts).index_select(0, index)

    def in_passes(self, batch: Batch, across_layers: AcrossLayers | None) -> Iterator[tuple[int, Tensor]]:
        """A few windows at a time: the first one's position in the batch, and their (W, L, H) states."""
        for first, last, width in self._passes(batch):
            ids = batch.input_ids[first:last, :width]
            ids = nn.functional.pad(ids, (0, width - ids.shape[1]), value=self.pad)
            lengths = torch.tensor(batch.lengths[first:last], device=ids.device)
            mask = (torch.arange(width, device=ids.device) < lengths[:, None]).long()
            yield first, self.read(ids, mask, across_layers)

    def read(self, ids: Tensor, mask: Tensor | None, across_layers: AcrossLayers | None) -> Tensor:
        """One pass: (W, L) → (W, L, H)."""
        states = self._states(ids, mask, every_layer=across_layers is not None)
        return across_layers(states) if across_layers else states[-1]

    def _passes(self, batch: Batch) -> Iterator[tuple[int, int, int]]:
        """Runs of windows of similar length, each with the width to pad it to."""
        most_tokens, most_padding = CPU_PASS if batch.input_ids.is_cpu else ACCELERATOR_PASS
        widths = [length + -length % self.multiple for length in batch.lengths]
        first, padding = 0, 0
        for index, width in enumerate(widths):
            padding += widths[first] - width
            full = index > first and (index - first + 1) * widths[first] > most_tokens
            if full or padding > (0 if self.family.fixed_padding else most_padding):
                yield first, index, widths[first]
                first, padding = index, 0
        yield first, len(widths), widths[first]

    def _states(self, ids: Tensor, mask: Tensor | None, every_layer: bool) -> list[Tensor]:
        with nullcontext() if self.family.autocast else torch.autocast(ids.device.type, enabled=False):
            output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=every_layer)
        last = output.last_hidden_state
        lower = output.hidden_states[1:-1] if every_layer else ()
        # Funnel's middle layers are shorter than the input.
        return [state.float() for state in (*lower, last) if state.shape == last.shape]

    def _probe(self) -> list[Tensor]:
        self.model.eval()
        ids = torch.ones(1, self.family.fixed_padding or 8, dtype=torch.long)
        return self._states(ids, torch.ones_like(ids), every_layer=True)

    def add_tokens(self, first_id: int, meanings: Sequence[Sequence[int]]) -> None:
        """Give ids from `first_id` on an embedding each, starting as the mean of the tokens that it stands for."""
        if first_id + len(meanings) > self.model.get_input_embeddings().num_embeddings:
            self.model.resize_token_embeddings(first_id + len(meanings), mean_resizing=False)
        weight = self.model.get_input_embeddings().weight
        with torch.no_grad():
            for token, meaning in enumerate(meanings, first_id):
                weight[token] = weight[list(meaning)].mean(0)
        self.grown = True

    def depths(self) -> dict[nn.Parameter, int]:
        """0 for the embeddings, then 1, 2, ... up the layers."""
        layers = list(_layers(self.model))
        depths = {p: depth_outside_layers(name, len(layers)) for name, p in self.model.named_parameters()}
        return depths | {p: depth for depth, layer in enumerate(layers, 1) for p in layer.parameters()}

    def prepare_training(self, settings: ModelSettings) -> None:
        """Freeze what is asked for, and what the output never uses: DDP waits for every gradient."""
        parameters = list(self.model.requires_grad_().parameters())
        gradients = torch.autograd.grad(self._probe()[-1].sum(), parameters, allow_unused=True)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.requires_grad_(gradient is not None)
        if settings.frozen_layers is not None:
            depths = self.depths()
            top = max(depths.values())
            require(settings.frozen_layers <= top, f"--model.frozen_layers can be at most {top} with this backbone.")
            for parameter, depth in depths.items():
                if depth <= settings.frozen_layers:
                    parameter.requires_grad_(False)
            if self.grown:  # new tokens have everything to learn
                self.model.get_input_embeddings().requires_grad_()
        if settings.gradient_checkpointing:
            require(
                self.model.supports_gradient_checkpointing,
                f"{self.model.config.model_type} has no gradient checkpointing. "
                "Set --model.gradient_checkpointing false.",
            )
            self.model.gradient_checkpointing_enable({"use_reentrant": False})  # AWP needs autograd.grad


def _layers(module: nn.Module) -> Iterator[nn.Module]:
    """The members of the outermost module lists, in order."""
    for child in module.children():
        if isinstance(module, nn.ModuleList) and not isinstance(child, nn.ModuleList):
            yield child
        else:
            yield from _layers(child)
