"""Training a model for a site's own images and registration method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from ... import limits
from ...errors import InputError
from ...folds import FOLDS
from ...images import require_image
from ...parallel import run_each
from ...progress import Progress, part, silent
from ..match import as_landmarks
from ..models import require_method
from ..pair.geometry import Geometry
from ..pair.grid import long_axes
from ..pair.resampling import prepare_pair
from ..pair.transforms import Transform
from ..paper import PaperSettings
from ..registrars import REGISTRATIONS, register_rigid
from ..simulation import Protocol, misalign
from .model_fit import Training, fit_model
from .observations import Observation, observe, observe_simulated

Register = Callable[..., Transform]  # (fixed, moving) to a transform


@dataclass(frozen=True)
class LandmarkPair:
    """A registered pair, with corresponding points that the registration did not use."""

    fixed: sitk.Image
    moving: sitk.Image
    transform: Transform
    fixed_points: ArrayLike
    moving_points: ArrayLike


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
    fixed, moving, truth = misalign(job[0], job[1], protocol, rng, progress)
    if register in REGISTRATIONS.values():  # A user's function takes the two images alone.
        register = partial(register, tick=partial(progress, 0, "Registering"))
    try:
        transform = register(fixed, moving)
    except RuntimeError:  # how ITK reports a registration that left the overlap
        return None
    pair = prepare_pair(fixed, moving, transform, progress=progress)
    return observe_simulated(pair, truth, protocol.points, rng, methods, progress)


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
    if len({len(long_axes(fixed, "training image")) for fixed, _ in pairs}) > 1:
        raise InputError("The training pairs mix 2D and 3D images.")


def _without_flat_axis(image: sitk.Image) -> sitk.Image:
    """A single-slice volume as a 2D image, so that the simulated motion stays in its plane."""
    if image.GetDimension() == 2 or min(image.GetSize()) > 1:
        return image
    size = [0 if count == 1 else count for count in image.GetSize()]
    return sitk.Extract(image, size, [0, 0, 0], sitk.ExtractImageFilter.DIRECTIONCOLLAPSETOGUESS)
