"""Bands hold as much of the boundary as they promise: not less, and not more."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import special, stats

from benchmarks.curves.scores import band_coverage
from fitting.curves.scenes import drawn_scene
from imageconfidence import sample_curves
from imageconfidence.curves.phantoms import blob_slice
from imageconfidence.curves.simulation import largest_piece, roughen
from imageconfidence.images import image_like

# The chance that each check rejects a model that is exactly calibrated.
# Points along one boundary are not independent, so each case counts as one observation.
FALSE_ALARMS = 0.001
CASES, SAMPLES = 80, 100


@pytest.fixture(scope="module")
def maps():
    """New scenes of the kind that the shipped model learned from, with each one's truth."""
    rng, found = np.random.default_rng(100), []
    while len(found) < CASES:
        image, label = drawn_scene(rng)
        truth = largest_piece(sitk.GetArrayFromImage(label) > 0)
        if truth.sum() >= 100:
            rough = roughen(truth, image.GetSpacing(), rng.uniform(0.08, 0.22), rng)
            result = sample_curves(image, image_like(np.uint8(rough), image), samples=SAMPLES)
            found.append((sitk.GetArrayFromImage(result.probability), truth))
    return found


def is_calibrated(maps, level):
    held = [band_coverage(probability, truth, level) for probability, truth in maps]
    return stats.ttest_1samp(held, level).pvalue > FALSE_ALARMS


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_a_band_holds_its_share_of_the_boundary(maps, level):
    assert is_calibrated(maps, level)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_bands_half_or_twice_as_wide_would_be_noticed(maps, factor):
    # A sample count's own resolution keeps 0 and 1 from staying as they are.
    scaled = [
        (special.ndtr(special.ndtri(found.clip(0.1 / SAMPLES, 1 - 0.1 / SAMPLES)) / factor), truth)
        for found, truth in maps
    ]
    assert not is_calibrated(scaled, 0.8)


def test_the_areas_interval_holds_nine_in_ten_of_another_runs_samples():
    phantom = blob_slice(1)
    first, second = (
        sample_curves(phantom.image, phantom.outline, samples=count, seed=seed, roughness=2.0)
        for seed, count in enumerate((10_000, 500))
    )
    _, low, high = first.slices[0].area
    held = np.sum((low <= second.contours[0].areas) & (second.contours[0].areas <= high))
    assert stats.binomtest(int(held), 500, 0.9).pvalue > FALSE_ALARMS
