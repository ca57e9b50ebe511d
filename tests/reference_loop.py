"""Training with AWP as a plain loop in one process, to compare Lightning's with."""

from dataclasses import replace

import torch
from lightning.pytorch import Callback

from readability_lightning.training.batching import training_batches

ADV_LR, EPS, RATE = 0.05, 0.1, 0.1
AWP = ["--awp.enabled=true", "--awp.start_epoch=0", f"--awp.adv_lr={ADV_LR}", f"--awp.eps={EPS}"]


def sgd(network):
    """Adam would blow rounding errors in tiny gradients up to the size of a step."""
    return torch.optim.SGD([{"name": "all", "params": [p for p in network.parameters() if p.requires_grad]}], lr=RATE)


class PlainSGD(Callback):
    def setup(self, trainer, pl_module, stage):
        pl_module.configure_optimizers = lambda: sgd(pl_module.network)


def train(built, steps, accumulate=1, ranks=1, dtype=None, scale=1.0, awp=True, device="cpu"):
    """The weights after `steps` optimiser steps, each on the mean loss of its units, clipped to norm 1."""
    module, data = built.module.to(device), built.data
    optimiser = sgd(module)
    parameters = optimiser.param_groups[0]["params"]
    matrices = [p for p in parameters if p.ndim == 2]
    lengths = torch.tensor([len(example.tokens) for example in data.training]).numpy()
    batches = training_batches(lengths, data.settings.batch_size * ranks, data.settings.sort_batches, 0, 0)

    def gradients(batch, share):
        with torch.autocast(device, dtype, enabled=dtype is not None):
            loss = sum(module.loss_terms(batch).values()) * share
        return dict(zip(parameters, (g / scale for g in torch.autograd.grad(loss * scale, parameters)), strict=True))

    for step in range(steps):
        parts = [b[rank::ranks] for b in batches[step * accumulate : (step + 1) * accumulate] for rank in range(ranks)]
        parts = [module.network.collate([data.training[i] for i in part]) for part in parts if len(part)]
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)
        for batch in parts:
            batch = replace(batch, true=data.true[batch.rows]).to(device)
            share = len(batch.rows) / sum(len(part.rows) for part in parts)
            originals = [matrix.data.clone() for matrix in matrices]
            clean = gradients(batch, share * accumulate * ranks)
            for matrix in matrices if awp else []:
                if clean[matrix].norm() > 0:
                    move = ADV_LR * matrix.data.norm() * clean[matrix] / clean[matrix].norm()
                    matrix.data += torch.minimum(move.abs(), EPS * matrix.data.abs()) * move.sign()
            for parameter, gradient in gradients(batch, share * ranks).items():
                parameter.grad += gradient / ranks
            for matrix, original in zip(matrices, originals, strict=True):
                matrix.data = original
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
    return flat(module.network)


def flat(network):
    return torch.cat([parameter.detach().cpu().flatten() for parameter in network.parameters()])


def assert_matches(network, build, **loop):
    """The weights are those of the loop with AWP, to within a twentieth of what AWP changes."""
    with_awp, without = train(build(), **loop), train(build(), awp=False, **loop)
    effect = (with_awp - without).norm()
    assert effect > 1e-3
    assert (flat(network) - with_awp).norm() < effect * (0.05 if loop.get("dtype") else 0.001)
