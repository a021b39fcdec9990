"""The curve-sampling paper's findings, on generated images."""

import numpy as np
import SimpleITK as sitk

from imageconfidence import sample_curves, train_curve_model
from imageconfidence.curves.geometry import polygons, raster


def disc(centre, radius, size):
    row, column = np.indices((size, size))
    return abs(column + 1j * row - centre) < radius


def circle(centre, radius):
    points = centre + radius * np.exp(2j * np.pi * np.arange(40) / 40)
    return np.column_stack([points.real, points.imag])


def noisy(mask, noise, seed):
    pixels = mask + noise * np.random.default_rng(seed).standard_normal(mask.shape)
    return sitk.GetImageFromArray(pixels.astype(np.float32))


def histograms(mask, noise):
    label = sitk.GetImageFromArray(mask.astype(np.uint8))
    return train_curve_model([(noisy(mask, noise, seed), label) for seed in (7, 8, 9)], "paper")


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def majority(result):
    return sitk.GetArrayFromImage(result.probability) >= 0.5


def gradient_descent(costs, start, length_weight):
    curve = start[:, 0] + 1j * start[:, 1]
    for _ in range(3000):
        sides = polygons.edges(curve)
        curvature = np.angle(sides / np.roll(sides, 1)) / abs(sides)
        force = -raster.values_at(costs, curve) - length_weight * curvature
        curve = curve + 0.1 * force * polygons.normals(curve)
        curve = polygons.resample(curve, max(8, int(polygons.length(curve))))
    return raster.inside_share(curve[None], costs.shape) > 0


def test_sampling_escapes_a_local_minimum_that_traps_gradient_descent():
    truth = disc(32 + 32j, 20, 64)
    # A dark moat round the seed: crossing it costs at first, and pays after.
    shown = truth & ~(disc(32 + 32j, 8.5, 64) & ~disc(32 + 32j, 7, 64))
    image, model, seed = noisy(shown, 1.0, 0), histograms(truth, 1.0), circle(32 + 32j, 5)
    trapped = gradient_descent(model.costs(sitk.GetArrayFromImage(image)), seed, 1.0)
    assert 0.1 < dice(trapped, truth) < 0.4
    assert dice(majority(sample_curves(image, seed, model=model, samples=100)), truth) > 0.95


def test_three_modes_are_found_and_clustered():
    gland, rectum = disc(32 + 20j, 10, 64), disc(32 + 44j, 9, 64)
    both = gland | rectum
    result = sample_curves(
        noisy(both, 0.8, 0), circle(32 + 32.5j, 9), model=histograms(both, 0.8), samples=200
    )
    found = [majority(result.with_cluster(0, k)) for k in range(len(result.contours[0].clusters))]
    for mode in (gland, rectum, both):
        assert max(dice(mask, mode) for mask in found) > 0.88
    assert not result.converged  # so the clusters' shares are not probabilities
    assert "did not converge" in result.notes[0]


def test_a_second_pin_shrinks_the_variance_near_it():
    truth, top, bottom = disc(24 + 24j, 12, 48), (24, 12), (24, 36)
    image, model = noisy(truth, 2.0, 0), histograms(truth, 2.0)

    def variance_near(place, pins):
        result = sample_curves(
            image, circle(24 + 24j, 11), pins, 200, model=model, length_weight=0.4
        )
        contour = result.contours[0]
        return contour.positions[:, abs(contour.probes - complex(*place)) < 4.5].var(axis=0).mean()

    assert variance_near(bottom, [top, bottom]) < 0.5 * variance_near(bottom, [top])
