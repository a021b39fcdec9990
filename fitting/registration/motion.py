"""Random true motions, and registrations that miss them in the ways real ones do.

Fields are in pixels, shaped (d, *image), and lead from the moving image to the fixed one.
"""

import numpy as np
from scipy import ndimage
from scipy.linalg import expm

from imageconfidence.registration.matching.fields import Field
from imageconfidence.registration.pair import lattice


def between(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def direction(rng: np.random.Generator, dimension: int) -> np.ndarray:
    vector = rng.standard_normal(dimension)
    return vector / np.linalg.norm(vector)


def noise(shape: tuple[int, ...], step: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` smooth random images of about unit variance, with knots `step` pixels apart."""
    knots = [int(size / step) + 2 for size in shape]
    return lattice.resize(rng.standard_normal((count, *knots)), step, 1, shape) * 1.15


def rigid(
    shape: tuple[int, ...], shift: float, degrees: float, rng: np.random.Generator
) -> np.ndarray:
    d, places = len(shape), _centred(shape)
    spin = rng.standard_normal((d, d))
    spin -= spin.T
    turn = expm(spin / np.linalg.norm(spin, 2) * np.radians(degrees)) - np.eye(d)
    return np.tensordot(turn, places, 1) + _uniform(shift * direction(rng, d))


def deformation(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> np.ndarray:
    """About `size` pixels of bending at several scales; perhaps sliding, shifts and growth."""
    d, field = len(shape), np.zeros((len(shape), *shape), np.float32)
    step, amplitude, falling = (
        between(rng, 25, 70),
        size * rng.uniform(0.2, 1),
        rng.uniform(0.25, 0.55),
    )
    amplitude = min(amplitude, step / 7)
    while step > 4:
        field += amplitude / np.sqrt(d) * noise(shape, step, d, rng)
        step, amplitude = step / 2, amplitude * falling
    if rng.random() < 0.5:
        field += _sliding(shape, size * rng.uniform(1, 2.5), rng)
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        width = between(rng, 4, 18)
        weight, outward = blob(shape, width, rng)
        push = outward * rng.choice([-1, 1]) if rng.random() < 0.3 else _uniform(direction(rng, d))
        field += min(2 * size, width) * rng.uniform(0.3, 0.9) * weight * push
    return field


def blob(
    shape: tuple[int, ...], width: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian of height one somewhere inside, and the way out from it in widths."""
    outward = (_centred(shape) - _uniform(rng.uniform(-0.3, 0.3, len(shape)) * shape)) / width
    return np.exp(-np.square(outward).sum(axis=0) / 2), outward


def deformable_registration(truth: np.ndarray, rng: np.random.Generator) -> Field:
    """Fixed to moving: the truth with its detail and tears smeared, and errors of its own."""
    d, cell = len(truth), 2
    cells = np.stack([lattice.pool(along, cell) for along in truth])
    width = between(rng, 1.5, 12) / cell
    smeared = ndimage.gaussian_filter(cells, (0, *[width] * d), mode="nearest")
    smeared += between(rng, 0.1, 1.5) * noise(cells.shape[1:], between(rng, 5, 20), d, rng)
    field = Field(smeared, cell)
    return field.inverse(field)


def _sliding(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> np.ndarray:
    """What is inside a tube, or on one side of a wall, moves along it."""
    d, places = len(shape), _centred(shape)
    axis = np.eye(d)[rng.integers(d)] + 0.15 * rng.standard_normal(d)
    axis /= np.linalg.norm(axis)
    radius = min(shape) * between(rng, 0.2, 1.0)
    centre = direction(rng, d) * max(radius - 0.25 * min(shape), 0)
    along = np.tensordot(axis, places, 1)
    across = places - _uniform(centre - axis * (axis @ centre)) - _uniform(axis) * along
    depth = radius - np.linalg.norm(across, axis=0)
    inside = 0.5 + 0.5 * np.tanh(depth / between(rng, 0.3, 3))
    stretch = 1 + rng.uniform(-1, 1) * along / np.abs(along).max()
    return _uniform(axis * size * rng.choice([-1, 1])) * inside * stretch / 1.5


def _centred(shape: tuple[int, ...]) -> np.ndarray:
    return np.indices(shape, np.float32) - _uniform((np.array(shape) - 1) / 2)


def _uniform(vector: np.ndarray) -> np.ndarray:
    return Field.uniform(vector).values
