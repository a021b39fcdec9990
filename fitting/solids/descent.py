"""Fitting the networks by gradient descent, in PyTorch."""

from collections import deque
from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from fitting.solids.examples import Example
from imageconfidence.curves.solid import network, view

BATCH, RATE = 4, 7e-4
FIRST_POOL, POOL, USES = 100, 3000, 3
CLICKED_SHARE = 0.35


class _Blocks(torch.autograd.Function):
    """Adding up 2x2x2 blocks and repeating cells, each the other's gradient.

    PyTorch's own pooling takes as long as the convolutions.
    """

    @staticmethod
    def forward(context, values: torch.Tensor, adds: bool) -> torch.Tensor:
        context.adds = adds
        if adds:
            return network.block_sums(values)
        z, y, x, channels = values.shape
        blocks = values[:, None, :, None, :, None].expand(z, 2, y, 2, x, 2, channels)
        return blocks.reshape(2 * z, 2 * y, 2 * x, channels)

    @staticmethod
    def backward(context, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _Blocks.apply(gradient, not context.adds), None


class _Overlaid(torch.autograd.Function):
    """Each plane gives a third of its channels to the next, to itself and to the one before."""

    @staticmethod
    def forward(_, planes: torch.Tensor) -> torch.Tensor:
        before, own, after = planes.chunk(3, -1)
        total = own.clone(memory_format=torch.contiguous_format)
        total[1:] += before[:-1]
        total[:-1] += after[1:]
        return total

    @staticmethod
    def backward(_, gradient: torch.Tensor) -> torch.Tensor:
        padded = functional.pad(gradient, (0, 0, 0, 0, 0, 0, 1, 1))
        return torch.cat([padded[2:], gradient, padded[:-2]], -1)


class _Torch:
    """Tensors are shaped as numpy's, which is PyTorch's quickest layout too."""

    def convolve(self, values: torch.Tensor, layer: torch.Tensor) -> torch.Tensor:
        """By planes, which is up to three times as quick as PyTorch's convolution in 3D."""
        kernel = layer[:-1].reshape(3, 3, 3, -1, layer.shape[1]).permute(0, 4, 3, 1, 2)
        kernel = kernel.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        planes = functional.conv2d(values.movedim(-1, 1), kernel, padding=1).movedim(1, -1)
        return _Overlaid.apply(planes) + layer[-1]

    def relu(self, values: torch.Tensor) -> torch.Tensor:
        return functional.leaky_relu(values, network.LEAK)

    def pool(self, values: torch.Tensor) -> torch.Tensor:
        return _Blocks.apply(values, True) / 8

    def spread(self, values: torch.Tensor) -> torch.Tensor:
        return _Blocks.apply(values, False)


TORCH = _Torch()


def initial_weights(rng: np.random.Generator) -> dict[str, np.ndarray]:
    weights = {}
    for name, shape in network.SHAPES.items():
        gain = 0.3 if name.startswith(("across", "up", "whole", "voxel2")) else 1.5
        weights[name] = rng.normal(0, np.sqrt(gain / shape[0]), shape).astype(np.float32)
        weights[name][-1] = 0
    weights["outputs"][-1, : network.ROUGH] = -2, -4
    return weights


def _clicks(example: Example, rng: np.random.Generator) -> list[np.ndarray]:
    """Mostly where the drawing is wrong, as users click, and some where it is right."""
    clicks: list[list[np.ndarray]] = [[], [], []]
    if rng.random() < CLICKED_SHARE or example.needs_clicks:
        inside, drawn = example.inside / 127, example.channels[5] / 254 + 0.5
        wrong = abs(inside - drawn) ** 4 * 0.15 + (example.mistaken / 127) ** 4
        if example.needs_clicks:  # in the middle of the part, which tells how large it is
            wrong = ndimage.uniform_filter(wrong, 4) ** 4
            wrong *= 10 / max(wrong.max(), 1e-9)
        near, is_edge = example.channels[6] > -110, abs(inside - 0.5) < 0.12
        for _ in range(rng.choice([1, 1, 1, 1, 2, 3, 6])):
            is_pin = rng.random() < 0.22
            fits = is_edge if is_pin else abs(inside - 0.5) > 0.3
            chances = np.cumsum((wrong + 3e-4 * near) * fits * (example.channels[0] == 127))
            if chances[-1] > 0:
                place = np.searchsorted(chances, rng.random() * chances[-1])
                cell = np.unravel_index(place, inside.shape)
                clicks[2 if is_pin else int(inside[cell] < 0.5)].append(
                    cell + rng.normal(0, 0.12, 3)
                )
    return [np.reshape(points, (-1, 3)) for points in clicks]


def _losses(
    weights: dict[str, torch.Tensor], example: Example, rng: np.random.Generator
) -> torch.Tensor:
    shape = example.inside.shape
    clicks = view.click_channels(shape, _clicks(example, rng))
    channels = torch.cat([torch.from_numpy(example.channels) / 127, torch.from_numpy(clicks)])
    features = torch.from_numpy(example.features) / 127
    if rng.random() < 0.5:
        channels[view.SIGNED_CHANNELS] *= -1
        features[:, view.SIGNED_FEATURES] *= -1
    flips = [axis for axis in range(3) if rng.random() < 0.5]
    order = (0, 2, 1, 3) if rng.random() < 0.5 else (0, 1, 2, 3)
    channels = channels.permute(1, 2, 3, 0).flip(flips).permute(order).contiguous()
    outputs = network.on_lattice(weights, channels, TORCH).permute(order).flip(flips)

    places = torch.from_numpy(example.cells / (np.float32(shape) - 1) * 2 - 1).flip(1)
    sampled = functional.grid_sample(
        outputs.movedim(-1, 0)[None], places[None, None, None], "bilinear", "border", True
    )
    logits = network.at_voxels(weights, sampled[0, :, 0, 0].T, features, TORCH)

    def score(logits: torch.Tensor, truth: np.ndarray, weight: torch.Tensor) -> torch.Tensor:
        target = torch.from_numpy(truth).float()
        return functional.binary_cross_entropy_with_logits(logits, target, weight, reduction="sum")

    cells = torch.from_numpy(example.channels[0] * np.float32(example.cell_volume / 127))
    surface = torch.from_numpy(view.drawn_surface(example.channels / np.float32(127)))
    rough = (outputs[..., network.ROUGH] * surface).sum()
    # Else the few hard examples drown the rest. It does not rest on the truth, so it adds no bias.
    doubt = score(logits, logits.detach().sigmoid().numpy(), torch.from_numpy(example.weights))
    return (2 / (doubt.detach() + 0.5)) * torch.stack(
        [
            score(logits, example.labels, torch.from_numpy(example.weights)),
            0.4 * score(outputs[..., network.INSIDE], example.inside / np.float32(127), cells),
            2.5 * score(outputs[..., network.MISTAKE], example.mistaken / np.float32(127), cells),
            score(rough, np.array(example.is_rough), torch.tensor(0.3)),
        ]
    )


def descend(
    start: dict[str, np.ndarray], make: Callable[[int], Example], steps: int, seed: int
) -> dict[str, np.ndarray]:
    """On a pool of examples that is renewed as it goes. `make` takes a seed."""
    rng = np.random.default_rng(seed)
    weights = {name: torch.tensor(layer, requires_grad=True) for name, layer in start.items()}
    # Muon learns in a fraction of Adam's steps, but does not suit the thin last layers.
    last = [weights[name] for name in ("outputs", "voxel2")]
    hidden = [layer for layer in weights.values() if layer.shape[1] > network.OUTPUTS]
    optimisers = (
        torch.optim.Muon(hidden, RATE, 0.1, 0.85, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(last, RATE, (0.9, 0.99)),
    )
    examples = deque(map(make, rng.integers(2**31, size=FIRST_POOL)), POOL)
    recent = []
    for step in range(steps):
        for shown in range(step * BATCH, (step + 1) * BATCH):
            if shown % USES == 0:
                examples.append(make(rng.integers(2**31)))
            number = rng.integers(len(examples)) if shown % USES else -1
            losses = _losses(weights, examples[number], rng)
            losses.sum().backward()
            recent.append(losses.detach().numpy())
        torch.nn.utils.clip_grad_norm_(weights.values(), 10.0 * BATCH, error_if_nonfinite=True)
        rate = RATE * min((step + 1) / 20, 1, 1.2 * (1 - step / steps) + 0.01)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % 100 == 0:
            print(f"step {step + 1} of {steps}:", np.mean(recent, axis=0).round(3), flush=True)
            recent.clear()
    return {name: layer.detach().numpy() for name, layer in weights.items()}
