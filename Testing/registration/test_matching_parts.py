"""The matcher's and the network's arithmetic, against slow and plain versions."""

from dataclasses import replace

import numpy as np
import pytest

from imageconfidence.progress import no_tick
from imageconfidence.registration.matching import beliefs, similarity
from imageconfidence.registration.matching.evidence import (
    CANDIDATES,
    FEATURES,
    SHAPES,
    PointEvidence,
)
from imageconfidence.registration.matching.peaks import peaks
from imageconfidence.registration.matching.scans import Scan
from imageconfidence.registration.matching.starts import find_start
from imageconfidence.registration.training.network_fit import loss, untrained
from imageconfidence.registration.training.observations import Example

from .faults import texture


@pytest.mark.parametrize(
    ("shape", "block", "radius"), [((13, 9), 4, 3), ((7, 10, 5), 3, 2), ((9, 4, 6), 4, 0)]
)
def test_similarities_are_those_of_each_block(shape, block, radius, monkeypatch):
    monkeypatch.setattr(similarity, "SLAB_VALUES", 200)
    template, target = np.random.default_rng(0).normal(size=(2, 3, *shape)).astype(np.float32)
    known, d = np.ones(shape, bool), len(shape)
    found = similarity.similarities(list(template), list(target), known, block, radius, no_tick)
    first = np.pad(template, [(0, 0)] + [(0, block)] * d)
    second, seen = (
        np.pad(v, [(0, 0)] + [(radius, radius + block)] * d) for v in (target, known[None])
    )
    for index in np.ndindex(found.shape):
        corner = block * np.array(index[d:])
        here, there = (
            [slice(n, n + block) for n in start] for start in (corner, corner + index[:d])
        )
        own, other = first[:, *here], second[:, *there]
        energy, product, other_energy = (
            (a * b).sum(0).mean() for a, b in [(own, own), (own, other), (other, other)]
        )
        expected = product / ((energy + other_energy) / 2 + similarity.FLAT)
        expected += (
            (1 - seen[:, *there].mean()) * similarity.UNSEEN * energy / (energy + similarity.FLAT)
        )
        assert found[index] == pytest.approx(expected, abs=1e-5)


def believed(logs, means):
    flat = np.moveaxis(logs.reshape(*means.shape, -1), -1, 0).astype(np.float32)
    return beliefs.beliefs(flat, means, 0.5, no_tick).reshape(7, 7, *means.shape)


def test_beliefs_keep_rivals_until_any_cell_decides():
    logs, means = np.full((6, 5, 7, 7), -8.0), np.zeros((6, 5))
    logs[..., 1, 3] = logs[..., 5, 3] = 0
    assert believed(logs, means)[[1, 5], 3] == pytest.approx(0.5, abs=0.02)
    logs[0, 0, 1, 3] = -8
    assert believed(logs, means)[5, 3].min() > 0.6


def test_an_undecided_cell_follows_its_own_tissue():
    logs, means = np.zeros((7, 1, 7, 7)), np.zeros((7, 1))
    logs[:3, :, 0, 3] = logs[4:, :, 6, 3] = 12
    for bright, label in ((slice(3), 6), (slice(4, None), 0)):
        means[:], means[bright] = 0, 1
        assert believed(logs, means)[:, 3, 3, 0].argmax() == label


def test_a_peak_between_displacements_is_found_with_its_shape():
    place, sharpness = np.array([0.7, -1.3]), np.array([[0.5, 0.2], [0.2, 0.3]])
    apart = similarity.offsets(3, 2).T - place
    scores = -np.einsum("ni,ij,nj->n", apart, sharpness, apart).reshape(7, 7, 1, 1) / 2
    found = peaks(scores, np.rint(place)[None])
    assert found[0][0] == pytest.approx(place, abs=1e-4)
    assert found[1][0] == pytest.approx(sharpness, abs=1e-4)


def test_the_training_gradient_is_the_slope_of_the_loss():
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(30, len(SHAPES), 3, 3))
    evidence = PointEvidence(
        rng.normal(size=(30, len(CANDIDATES), 3)),
        roots @ roots.swapaxes(2, 3),
        rng.normal(size=(30, len(FEATURES))),
    )
    truth = rng.normal(size=(30, 3))
    network = untrained([Example(evidence, truth, None)], FEATURES, CANDIDATES)
    network = replace(network, output=network.output + rng.normal(0, 0.1, network.output.shape))
    given = network.inputs(evidence), truth
    for _ in range(5):
        hidden, output = (1e-6 * rng.normal(size=w.shape) for w in (network.hidden, network.output))
        ahead, behind = (
            loss(
                replace(
                    network, hidden=network.hidden + s * hidden, output=network.output + s * output
                ),
                *given,
            )[0]
            for s in (1, -1)
        )
        slope = loss(network, *given)[1] @ np.append(hidden, output)
        assert slope == pytest.approx((ahead - behind) / 2, rel=1e-4)


@pytest.mark.parametrize(("reversed_from", "expected"), [(200, 1), (0, -1), (100, 0)])
def test_the_polarity_is_that_of_the_parts(reversed_from, expected):
    values = (texture((200, 200)) / 1000).astype(np.float32)
    other, known = values.copy(), np.ones(values.shape, bool)
    other[reversed_from:] = 1 - other[reversed_from:]
    start = find_start(Scan(values, known), Scan(other, known), lambda: None)
    assert start.polarity == pytest.approx(expected, abs=0.05)
