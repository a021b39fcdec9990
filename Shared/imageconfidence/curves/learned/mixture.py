"""The samples of a contour's several extents, as those of one contour."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..geometry import crossings, polygons
from ..mcmc.diagnostics import Convergence
from ..samples.contour import SampledContour

_FARTHEST = 0.4  # radii: a curve that is further from a probe has simply missed it


def mixed(parts: Sequence[SampledContour], rng: np.random.Generator) -> SampledContour:
    """Each part is as likely as its share of the samples, and the first is the likeliest."""
    if len(parts) == 1:
        return parts[0]
    longest = max(parts, key=lambda part: part.length)
    order = rng.permutation(sum(len(part.points) for part in parts))
    energies = [part.energies - part.energies.mean() for part in parts]
    # So that the most likely curves are those of the likeliest part.
    energies[0] -= np.ptp(np.concatenate(energies))
    states = [part.convergence for part in parts]
    return replace(
        longest,
        points=np.concatenate([_on_vertices_of(longest, part) for part in parts])[order],
        positions=np.concatenate([_at_probes_of(longest, part) for part in parts])[order],
        energies=np.concatenate(energies)[order],
        convergence=Convergence(
            sum(state.effective_samples for state in states),
            sum(state.worst_effective_samples for state in states),
            max(state.r_hat for state in states),
            all(state.converged for state in states),
        ),
        roughness=parts[0].roughness,
        extents=np.repeat(range(len(parts)), [len(part.points) for part in parts])[order],
    )


def _on_vertices_of(pattern: SampledContour, part: SampledContour) -> np.ndarray:
    """The part's curves with as many vertices as the pattern's, and the fixed ones in its order."""
    have, wanted = len(part.fixed), len(pattern.fixed)
    ours, theirs = np.zeros((2, 1), np.intp)
    if pattern.fixed.any():
        same = abs(pattern.fixed_points[:, None] - part.fixed_points).argmin(axis=1)
        ours, theirs = np.flatnonzero(part.fixed)[same], np.flatnonzero(pattern.fixed)
        ours = ours[0] + (ours - ours[0]) % have
    steps = theirs[0] + (np.arange(wanted) - theirs[0]) % wanted
    places = np.interp(steps, [*theirs, theirs[0] + wanted], [*ours, ours[0] + have])
    below = places.astype(int)
    low, high = part.points[:, below % have], part.points[:, (below + 1) % have]
    curves = low + (places - below).astype(np.float32) * (high - low)
    crossings.untangle(curves, pattern.fixed, curves.mean(axis=0))
    return curves


def _at_probes_of(pattern: SampledContour, part: SampledContour) -> np.ndarray:
    nearest, vertex = polygons.nearest_on(part.probes, pattern.probes)
    vertex = vertex.round().astype(int) % len(part.probes)
    apart = nearest - pattern.probes
    apart = np.copysign(abs(apart), polygons.dot(apart, polygons.normals(part.probes)[vertex]))
    farthest = _FARTHEST * polygons.equal_area_radius(part.areas.mean())
    return part.positions[:, vertex] + np.float32(farthest * np.tanh(apart / farthest))
