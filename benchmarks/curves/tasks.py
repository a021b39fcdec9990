"""The scoring module that comes with the data, and its tasks as the package's inputs."""

import argparse
import importlib.util
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np
import SimpleITK as sitk

from imageconfidence import sample_curves
from imageconfidence.curves.geometry import polygons, raster
from imageconfidence.images import bounding_box, image_like

ANATOMIES = ("prostate", "thalamus", "hippocampus", "nodule")


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder, with scoring/ beside it")
    return parser


@cache
def scoring(data: Path) -> ModuleType:
    path = data.resolve().parent / "scoring" / "outlines.py"
    spec = importlib.util.spec_from_file_location("outline_scoring", path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def rough_tasks(data: Path, anatomy: str) -> list:
    module = scoring(data)
    return [cropped(task) for task in module.tasks(module.ANATOMIES[anatomy], data=data)]


def cropped(task):
    """Two radii around both masks. No score looks farther, and whole slices take long to score."""
    margin = 2 * round(np.sqrt(task.reference.sum() / np.pi)) + 4
    box = bounding_box(task.outline | task.reference, margin)
    return replace(task, **{k: getattr(task, k)[box] for k in ("image", "outline", "reference")})


def as_images(task, mask: np.ndarray | None = None) -> tuple[sitk.Image, sitk.Image]:
    image = sitk.GetImageFromArray(task.image)
    image.SetSpacing([float(step) for step in task.spacing[::-1]])
    return image, image_like((task.outline if mask is None else mask).astype(np.uint8), image)


def probability(task, **settings) -> np.ndarray:
    return sitk.GetArrayFromImage(sample_curves(*as_images(task), **settings).probability)


def wide_band(task, inside: np.ndarray) -> tuple[float, float]:
    """The 2.5-97.5% band: the share of the reference boundary it holds, and its width in mm."""
    truth = raster.longest_boundary(task.reference)
    held = np.mean(abs(raster.values_at(inside, truth) - 0.5) < 0.475)
    length = polygons.length(polygons.smooth(truth, 1, len(truth)))
    return held, np.sum(abs(inside - 0.5) < 0.475) / length * np.sqrt(np.prod(task.spacing))


def cell(scores: dict[str, float]) -> str:
    return " / ".join(f"{value:.2f}" for value in scores.values())


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(titles: Iterable[str]) -> None:
    titles = list(titles)
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
