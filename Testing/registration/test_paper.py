"""The paper's training and testing phases, on errors drawn from known Gaussians."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import stats

from imageconfidence import InputError, match_pair, predict_error
from imageconfidence.registration.models import load_model, save_model
from imageconfidence.registration.pair.resampling import prepare_pair
from imageconfidence.registration.paper import PaperSettings
from imageconfidence.registration.paper.features import MEASURES, Similarities
from imageconfidence.registration.regions.ellipsoids import mahalanobis
from imageconfidence.registration.training.paper_fit import fit_paper

from ..examples import STORED


def drawn(d, rng, stretch, mean):
    """Errors whose variance is linear in the normalised similarity."""
    similarities = np.abs(rng.normal(size=(20_000, 1)))
    variance = 4 - 3 * np.exp(-(similarities**2) / (2 * (1 - 2 / np.pi)))
    return similarities, mean + np.sqrt(variance) * rng.normal(size=(20_000, d)) @ stretch, variance


@pytest.mark.parametrize("regression", ["linear", "polynomial", "kernel"])
@pytest.mark.parametrize("covariance", ["isotropic", "full"])
@pytest.mark.parametrize("d", [2, 3])
def test_the_gaussian_is_recovered_and_its_regions_cover(regression, covariance, d):
    rng, stretch, mean = np.random.default_rng(0), np.eye(d), np.zeros(d)
    if covariance == "full":
        stretch = np.diag([2.0, 1.0, 0.5][:d]) @ stats.special_ortho_group.rvs(d, random_state=1)
        mean = np.arange(1.0, d + 1)
    settings = PaperSettings(("patch",), regression, covariance)
    model = fit_paper(*drawn(d, rng, stretch, mean)[:2], settings)
    similarities, errors, variance = drawn(d, rng, stretch, mean)
    means, covariances = model.regions(similarities)
    assert np.abs(means - mean).mean() < 0.08
    assert np.abs(covariances / variance[..., None] - stretch.T @ stretch).mean() < 0.1
    for level in (0.8, 0.95):
        inside = mahalanobis(errors - means, covariances) <= model.radius(level)
        assert inside.mean() == pytest.approx(level, abs=0.015)


def test_the_isotropic_region_is_the_papers_f_region():
    rng = np.random.default_rng(1)
    model = fit_paper(rng.random((12, 2)), rng.normal(size=(12, 2)), PaperSettings())
    assert model.radius(0.9) ** 2 == pytest.approx(2 * stats.f.ppf(0.9, 2, 10))


@pytest.mark.parametrize("case", ["flat", "solid"])
def test_similarity_measures(case, request):
    image = request.getfixturevalue(case).fixed
    d = image.GetDimension()
    found = []
    for shift in (0.0, 4.0):
        pair = prepare_pair(image, image, sitk.TranslationTransform(d, [shift] * d))
        pixels = pair.grid.to_pixels(np.array([[0.0] * d, [30.0] + [0.0] * (d - 1)]))
        found.append(Similarities(pair, MEASURES).at(pixels))
    aligned, shifted = found
    assert aligned[:, 1] == pytest.approx([0, 30], abs=3)
    assert np.all(shifted[:, [0, 2]] > 20 * aligned[:, [0, 2]])


@pytest.mark.parametrize("case", ["flat", "solid"])
def test_the_shipped_model_gives_circles_and_a_variance_map(case, request):
    pair = request.getfixturevalue(case)
    match = match_pair(pair.fixed, pair.moving, pair.transform, method="paper")
    report = match.report(pair.points)
    assert report.offsets == pytest.approx(0, abs=1e-3)
    assert report.radii()[:, 0] == pytest.approx(report.radii()[:, -1])
    assert report.contains(pair.true_positions()).mean() > 0.7
    variance = match.error_map("variance")
    found = [variance[variance.TransformPhysicalPointToIndex(point)] for point in pair.points]
    assert np.abs(found / report.covariances[:, 0, 0] - 1).mean() < 0.1


def test_unknown_settings_are_refused():
    with pytest.raises(InputError, match="not sift"):
        PaperSettings(measures=("sift",))


@pytest.mark.parametrize("name", ["patch", "harris_k", "harris_sigma", "kernel_width"])
def test_a_model_runs_with_the_constants_in_its_file(flat, tmp_path, name):
    path = tmp_path / "model.json"
    save_model(load_model(STORED / "registration-paper-model.json"), path)
    pair = flat.fixed, flat.moving, flat.transform, flat.points
    before, document = predict_error(*pair, model=path), json.loads(path.read_bytes())
    content = document["model"]
    (content if name in content else content["constants"])[name] *= 2
    path.write_text(json.dumps(document))
    assert not np.allclose(predict_error(*pair, model=path).radii(), before.radii())
