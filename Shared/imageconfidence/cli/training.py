"""`imageconfidence train`: a model for a site's own images."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import SimpleITK as sitk

from ..curves.defaults import TRAINING_OUTLINES
from ..errors import InputError
from ..files.folders import require_free, staged_folder
from ..files.models import is_model
from ..files.segmentations import read_segments
from ..files.transforms import read_registration
from ..files.volumes import read_image
from . import options
from .cases import CaseTable
from .options import Commands, Option, amount, declare, positive_count, settled
from .pairs import LANDMARKS, read_landmarks
from .plugins import find_registration
from .terminal import progress_bar

if TYPE_CHECKING:
    from matplotlib.figure import Figure


CURVE_COLUMNS = (
    Option("image", "", positional=True),
    Option("label", "", positional=True),
    options.SEGMENT,
)
PAIR_COLUMNS = (
    Option("fixed", "", positional=True),
    Option("moving", "", positional=True),
    Option("transform", "", options.listed_transform, repeats=True),
    *options.CONVENTIONS,
    *LANDMARKS,
    options.SPACE,
)
SHARED = (Option("output", "the model's JSON file", required=True), options.OVERWRITE, options.SEED)
CURVE_OPTIONS = (
    Option("cases", "a CSV file with the columns image and label", positional=True),
    *SHARED,
    options.SEGMENT,
    Option("kind", "of model", default="learned", choices=("learned", "paper")),
    Option("outlines", "rough outlines to simulate", positive_count, TRAINING_OUTLINES),
    options.AXIS,
)
REGISTRATION_OPTIONS = (
    Option("cases", "a CSV file with the columns fixed and moving", positional=True),
    *SHARED,
    options.METHOD,
    options.SPACE,
    *options.CONVENTIONS,
    options.WORKERS,
    options.SCHEDULER,
    Option("register", "rigid, affine, FILE.py:FUNCTION or MODULE:FUNCTION", str, "rigid"),
    Option("simulations", "misalignments to simulate", positive_count, 100),
    Option("translation", "the largest simulated shift per axis, in mm", amount),
    Option("rotation", "the largest simulated turn, in degrees", amount),
    Option("warp", "the simulated warp's root mean square, in mm", amount),
    Option("knot-spacing", "of the simulated warp, in mm", amount),
    Option("noise", "added, as a share of the intensity range", amount),
    Option(
        "measures",
        "a feature of the paper's method; may be repeated",
        choices=("patch", "centroid", "harris"),
        repeats=True,
    ),
    Option("regression", "for the paper's method", choices=("linear", "polynomial", "kernel")),
    Option("covariance", "for the paper's method", choices=("isotropic", "full")),
)


def add_command(commands: Commands) -> None:
    summary = "Train a model on your own cases."
    parser = commands.add_parser("train", help=summary, description=summary)
    jobs = parser.add_subparsers(title="jobs", metavar="JOB", required=True)
    declare(jobs, "curves", "Learn from finished segmentations.", CURVE_OPTIONS, train_curves)
    summary = "Learn from aligned pairs, or from registered pairs with landmarks."
    declare(jobs, "registration", summary, REGISTRATION_OPTIONS, train_registration)


def train_curves(settings: Namespace) -> None:
    from .. import train_curve_model
    from .pictures.reliability import draw_reliability

    def load(case: Namespace) -> tuple[sitk.Image, sitk.Image]:
        image = read_image(case.image)
        return image, read_segments(case.label, image, case.segment or ())[0]

    _require_free(settings)
    cases = _load_cases(settings, CURVE_COLUMNS, load)
    with progress_bar() as progress:
        model = train_curve_model(
            cases,
            settings.kind,
            axis=None if settings.axis is None else int(settings.axis),
            outlines=settings.outlines,
            seed=settings.seed,
            progress=progress,
        )
    plot = None
    if checked := model.validation:
        print(checked.summary)
        plot = draw_reliability(checked.levels, checked.observed, checked.left_out)
    _publish(settings, model.save, plot)


def train_registration(settings: Namespace) -> None:
    from ..registration.models import save_model
    from ..registration.paper import PaperSettings
    from ..registration.simulation import Protocol
    from ..registration.training import LandmarkPair, train_by_simulation, train_from_landmarks
    from .pictures.reliability import draw_reliability

    def load(case: Namespace) -> Any:
        if not (case.transform or case.fixed_landmarks or case.moving_landmarks):
            return read_image(case.fixed), read_image(case.moving)
        if not (case.transform and case.fixed_landmarks):
            raise InputError("A registered pair needs both its transform and its landmarks.")
        fixed, moving, transform = read_registration(
            case.fixed, case.moving, case.transform, False, case.transform_from, case.field_units
        )
        points = read_landmarks(case, fixed, moving) or ()
        return LandmarkPair(fixed, moving, transform, *(side.positions for side in points))

    _require_free(settings)
    if (paper := _given_fields(PaperSettings, settings)) and settings.method != "paper":
        raise InputError(f"--{next(iter(paper))} needs --method paper.")
    pairs = _load_cases(settings, PAIR_COLUMNS, load)
    if len(set(map(type, pairs))) > 1:
        raise InputError("Some pairs have landmarks and some do not; train on one kind.")
    train: Callable[..., Any] = train_from_landmarks
    if not isinstance(pairs[0], LandmarkPair):
        train = partial(
            train_by_simulation,
            register=find_registration(settings.register),
            simulations=settings.simulations,
            protocol=Protocol(**_given_fields(Protocol, settings)),
            seed=settings.seed,
        )
    with progress_bar() as progress:
        training = train(
            pairs,
            method=settings.method or "residual",
            paper=PaperSettings(**paper),
            workers=options.workers_for(settings),
            scheduler=settings.scheduler,
            progress=progress,
        )
    print(training.summary)
    if training.left_out:
        print(f"{training.left_out} more pairs were too badly registered to learn from.")
    levels = [row["confidence_percent"] / 100 for row in training.rows]
    observed = [row["coverage_percent"] / 100 for row in training.rows]
    plot = draw_reliability(levels, observed, "pairs")
    _publish(settings, partial(save_model, training.model), plot)


def _given_fields(kind: Any, settings: Namespace) -> dict[str, Any]:
    values = {field.name: getattr(settings, field.name, None) for field in fields(kind)}
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }


def _load_cases[Loaded](
    settings: Namespace, columns: Sequence[Option], load: Callable[[Namespace], Loaded]
) -> list[Loaded]:
    table = CaseTable.read(settings.cases, [columns])
    table.mention_unused(columns)
    loaded = []
    for index, name in enumerate(table.names()):
        try:
            loaded.append(load(settled(columns, vars(settings) | table.given(index, columns))))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return loaded


def _file_names(settings: Namespace) -> tuple[str, str]:
    return f"{settings.output.stem}-reliability.png", settings.output.name


def _replaceable(settings: Namespace) -> list[str]:
    """The user named the model's file. The plot beside it is ours only if that file is."""
    plot_name, model_name = _file_names(settings)
    if settings.output.exists() and not settings.overwrite:
        raise InputError(
            f"{settings.output} already exists; choose another --output or add --overwrite."
        )
    return [model_name, plot_name] if is_model(settings.output) else [model_name]


def _require_free(settings: Namespace) -> None:
    require_free(settings.output.parent, _file_names(settings), _replaceable(settings))


def _publish(settings: Namespace, save: Callable[[Path], None], plot: "Figure | None") -> None:
    folder, (plot_name, model_name) = settings.output.parent, _file_names(settings)
    with staged_folder(folder, [model_name, plot_name], _replaceable(settings)) as scratch:
        save(scratch / model_name)
        if plot:
            plot.savefig(scratch / plot_name)
    print(f"The model is {settings.output}.")
    if plot:
        print(f"Its reliability plot is {folder / plot_name}.")
