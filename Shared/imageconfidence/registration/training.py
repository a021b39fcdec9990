"""Training a model for a site's own images and registration method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from .. import limits
from ..errors import InputError
from ..images import require_image
from ..parallel import run_each
from ..progress import Progress, part, silent
from .evidence import gather_evidence
from .geometry import Geometry
from .match import as_landmarks
from .models import Model, require_method, shipped_model
from .pair import RegisteredPair, prepare_pair
from .paper import PaperSettings, fit_paper
from .paper_features import MEASURES, Similarities
from .regions import mahalanobis
from .registrars import register_rigid
from .report import OK
from .residual import ResidualModel
from .residual_fit import FOLDS, Example, fit_regions
from .simulation import Protocol, Register, misalign
from .tables import Row, number
from .transforms import Mapping, Transform

REPORTED_LEVELS = (0.8, 0.85, 0.9, 0.95, 0.99)
AT_95 = REPORTED_LEVELS.index(0.95)


@dataclass(frozen=True)
class LandmarkPair:
    """A registered pair, with corresponding points that the registration did not use."""

    fixed: sitk.Image
    moving: sitk.Image
    transform: Transform
    fixed_points: ArrayLike
    moving_points: ArrayLike


@dataclass(frozen=True)
class Observation:
    """What one pair with known errors gives each method."""

    errors: np.ndarray  # (n, d) in mm along the grid's axes
    similarities: np.ndarray | None  # (n, MEASURES)
    example: Example | None


@dataclass(frozen=True)
class Training:
    model: Model
    pairs: int  # used in the fit
    left_out: int  # unreliable, or not registered at all
    rows: list[Row]  # per level: coverage and median radius on pairs left out of the fit

    @property
    def summary(self) -> str:
        return self.model.summary


def train_by_simulation(
    aligned: Sequence[tuple[sitk.Image, sitk.Image]],
    register: Register = register_rigid,
    *,
    method: str = "residual",
    simulations: int = 100,
    protocol: Protocol | None = None,
    paper: PaperSettings | None = None,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Training:
    """Misalign aligned (fixed, moving) pairs in turn, register them, and learn from the errors.

    `register(fixed, moving)` returns a fixed-to-moving transform. A residual model keeps the
    shipped allowance for real anatomy, which no simulation shows.
    """
    require_method(method)
    if not aligned:
        raise InputError("Training needs at least one aligned pair of images.")
    if simulations < 2:
        raise InputError("Training needs at least two simulations.")
    limits.require_at_most(simulations, limits.SIMULATIONS, "simulations")
    _require_alike(aligned)
    aligned = [(_without_flat_axis(fixed), _without_flat_axis(moving)) for fixed, moving in aligned]
    sources = [index % len(aligned) for index in range(simulations)]
    jobs = [(*aligned[source], (seed, index)) for index, source in enumerate(sources)]
    simulate = partial(_simulated, register, protocol or Protocol(), [method])
    observations = _observe_all(simulate, jobs, workers, scheduler, part(progress, 0, 0.9))
    groups = sources if len(aligned) >= FOLDS else None
    fitting = part(progress, 0.9, 1)
    return fit_model(observations, method, paper, groups, simulated=True, progress=fitting)


def train_from_landmarks(
    pairs: Sequence[LandmarkPair],
    *,
    method: str = "residual",
    paper: PaperSettings | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Training:
    """Learn from registered pairs whose errors are known at landmarks."""
    require_method(method)
    if len(pairs) < 2:
        raise InputError("Training needs at least two pairs, so that each can be left out in turn.")
    _require_alike([(pair.fixed, pair.moving) for pair in pairs])
    for pair in pairs:
        as_landmarks((pair.fixed_points, pair.moving_points), pair.fixed.GetDimension())
    measure = partial(observe_landmarks, [method])
    observations = _observe_all(measure, pairs, workers, scheduler, part(progress, 0, 0.9))
    return fit_model(observations, method, paper, progress=part(progress, 0.9, 1))


def observe(
    pair: RegisteredPair,
    points: np.ndarray,
    truth: np.ndarray,
    methods: Sequence[str],
    progress: Progress = silent,
) -> Observation | None:
    """The evidence at fixed-space points whose anatomy truly lies at `truth`; None without any."""
    _, pixels, status = Geometry(pair).locate(points)
    usable = (status == OK) & np.isfinite(truth).all(axis=1)
    if not usable.any():
        return None
    pixels, spacing = pixels[usable], pair.grid.spacing
    offsets = pair.grid.to_pixels(truth[usable]) - pixels
    similarities = example = None
    if "paper" in methods:
        similarities = Similarities(pair, MEASURES, progress).at(pixels)
    if "residual" in methods:
        evidence = gather_evidence(pair, progress)
        grain = pair.graininess()
        example = Example(evidence.at(pixels), offsets, evidence.disagreements, grain, spacing)
    return Observation(offsets * spacing, similarities, example)


def observe_landmarks(
    methods: Sequence[str], given: LandmarkPair, progress: Progress = silent
) -> Observation | None:
    truth, targets = as_landmarks(
        (given.fixed_points, given.moving_points), given.fixed.GetDimension()
    )
    pair = prepare_pair(given.fixed, given.moving, given.transform, progress=progress)
    return observe(pair, Geometry(pair).to_fixed(targets)[0], truth, methods, progress)


def _simulated(
    register: Register,
    protocol: Protocol,
    methods: Sequence[str],
    job: tuple[sitk.Image, sitk.Image, tuple[int, int]],
    progress: Progress = silent,
) -> Observation | None:
    rng = np.random.default_rng(job[2])
    fixed, moving, truth = misalign(job[0], job[1], protocol, rng)
    progress(0, "Registering")
    try:
        transform = register(fixed, moving)
    except RuntimeError:  # how ITK reports a registration that left the overlap
        return None
    pair = prepare_pair(fixed, moving, transform, progress=progress)
    points = pair.body_points(protocol.points, rng)
    anatomy = Mapping(truth, fixed.GetDimension())(pair.mapping(points))
    return observe(pair, points, anatomy, methods, progress)


def _observe_all(
    work: Callable[..., Observation | None],
    jobs: Sequence[Any],
    workers: int,
    scheduler: str | None,
    progress: Progress,
) -> list[Observation | None]:
    done: list[Observation | None] = []

    def tick(*_: object) -> None:
        progress(len(done) / len(jobs), f"Measuring pair {len(done) + 1} of {len(jobs)}")

    if workers == 1 and scheduler is None:
        work = partial(work, progress=tick)
    for observation in run_each(work, jobs, workers, scheduler):
        tick()
        done.append(observation)
    return done


def _require_alike(pairs: Sequence[tuple[sitk.Image, sitk.Image]]) -> None:
    for pair in pairs:
        for image in pair:
            require_image(image, "training image")
    if len({sum(size > 1 for size in fixed.GetSize()) for fixed, _ in pairs}) > 1:
        raise InputError("The training pairs mix 2D and 3D images.")


def _without_flat_axis(image: sitk.Image) -> sitk.Image:
    """A single-slice volume as a 2D image, so that the simulated motion stays in its plane."""
    if image.GetDimension() == 2 or min(image.GetSize()) > 1:
        return image
    size = [0 if count == 1 else count for count in image.GetSize()]
    return sitk.Extract(image, size, [0, 0, 0], sitk.ExtractImageFilter.DIRECTIONCOLLAPSETOGUESS)


def fit_model(
    observations: Sequence[Observation | None],
    method: str,
    paper: PaperSettings | None = None,
    groups: Sequence[int] | None = None,
    simulated: bool = False,
    progress: Progress = silent,
) -> Training:
    """Fit either method, and score it on groups of pairs left out in turn."""
    groups = range(len(observations)) if groups is None else groups
    kept = [(o, g) for o, g in zip(observations, groups, strict=True) if o and _usable(o)]
    if len({group for _, group in kept}) < 2:
        raise InputError("Too few pairs were registered well enough to learn from.")
    used, groups = [o for o, _ in kept], [group for _, group in kept]
    folds = np.unique(groups, return_inverse=True)[1] % FOLDS

    def fit(chosen: np.ndarray) -> Model:
        subset = [used[index] for index in np.flatnonzero(chosen)]
        if method == "paper":
            settings = paper or PaperSettings()
            similarities = np.vstack([chosen_measures(o, settings) for o in subset])
            return fit_paper(similarities, np.vstack([o.errors for o in subset]), settings)
        examples = [o.example for o in subset if o.example]
        start = _shipped_residual(subset[0])
        return fit_regions(start, examples, np.array(groups)[chosen].tolist(), progress)

    scored = []
    for fold in np.unique(folds):
        model = fit(folds != fold)
        scored += [score(model, used[index]) for index in np.flatnonzero(folds == fold)]
    distances, radii = (np.vstack(column) for column in zip(*scored, strict=True))
    inside = distances <= 1
    rows: list[Row] = [
        {
            "confidence_percent": number(100 * level),
            "coverage_percent": number(100 * inside[:, index].mean()),
            "median_radius_mm": number(np.median(radii[:, index])),
        }
        for index, level in enumerate(REPORTED_LEVELS)
    ]
    model = fit(folds >= 0)
    summary = (
        f"Trained on {len(used)} {'simulated' if simulated else 'landmark'} pairs. On pairs left "
        f"out, 95% regions held {inside[:, AT_95].mean():.1%} of the points, at a median radius of "
        f"{np.median(radii[:, AT_95]):.2g} mm."
    )
    if simulated and isinstance(model, ResidualModel):
        model = replace(model, allowance=_shipped_residual(used[0]).allowance)
        summary += " In use, the allowance for real anatomy is added."
    return Training(replace(model, summary=summary), len(used), len(observations) - len(used), rows)


def score(model: Model, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
    """Per point and level: the truth's distance in radii, and the radius of an equal ball."""
    if isinstance(model, ResidualModel):
        example = observation.example
        assert example is not None
        offsets, covariances = model.regions(example.evidence, example.grain)
        offsets, covariances = offsets * example.spacing, covariances * example.spacing**2
        radii = [model.radius(level, example.grade(model)) for level in REPORTED_LEVELS]
    else:
        offsets, covariances = model.regions(chosen_measures(observation, model.settings))
        radii = [model.radius(level) for level in REPORTED_LEVELS]
    distances = mahalanobis(observation.errors - offsets, covariances)
    sizes = np.linalg.det(covariances) ** (0.5 / model.dimension)
    return distances[:, None] / radii, sizes[:, None] * radii


def chosen_measures(observation: Observation, settings: PaperSettings) -> np.ndarray:
    assert observation.similarities is not None
    return observation.similarities[:, [MEASURES.index(name) for name in settings.measures]]


def _shipped_residual(observation: Observation) -> ResidualModel:
    model = shipped_model("residual", observation.errors.shape[1])
    assert isinstance(model, ResidualModel)
    return model


def _usable(observation: Observation) -> bool:
    example = observation.example
    return example is None or example.grade(_shipped_residual(observation)) != "unreliable"
