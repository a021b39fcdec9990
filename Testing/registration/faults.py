"""Textured pairs with one known fault each, on millimetre pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from imageconfidence import match_pair


def texture(shape, seed=0):
    rng = np.random.default_rng(seed)
    layers = [ndimage.gaussian_filter(rng.standard_normal(shape), width) for width in (2, 5)]
    return 500 + 70 * sum(layer / layer.std() for layer in layers)


def scanned(values, seed, noise=8):
    """`values` is indexed x first."""
    noisy = values + np.random.default_rng(seed).normal(0, noise, values.shape)
    return sitk.GetImageFromArray(noisy.T.astype(np.float32), isVector=False)


def moved(values, truth):
    """The moving image, whose anatomy at p lies at truth(p) in `values`."""
    places = truth(np.indices(values.shape, float).reshape(values.ndim, -1).T)
    return ndimage.map_coordinates(values, places.T, order=1, mode="mirror").reshape(values.shape)


def bump(centre, push, width):
    def truth(points):
        weights = np.exp(-np.square(points - centre).sum(axis=1) / (2 * width**2))
        return points + np.outer(weights, push)

    return truth


def shift(by):
    return lambda points: points + np.asarray(by)


@dataclass
class Fault:
    match: Any
    truth: Any

    def at(self, points, **options):
        report = self.match.report(points, **options)
        return report, self.truth(report.moving_points)


def fault(values, truth, transform=None, cut=lambda image: image, **options):
    fixed, moving = cut(scanned(values, 1)), cut(scanned(moved(values, truth), 2))
    transform = transform or sitk.TranslationTransform(values.ndim)
    return Fault(match_pair(fixed, moving, transform, **options), truth)


def assert_found(case, points, within=1.0):
    report, truth = case.at(points)
    assert report.has_region().mean() > 0.95
    assert np.nanmedian(np.linalg.norm(report.centres - truth, axis=1)) < within
    assert report.contains(truth).mean() >= 0.9
    wrong = np.linalg.norm(truth - report.points, axis=1) > 3.5
    assert wrong.any()
    assert "pass" not in report.verdicts(3.0)[wrong]
