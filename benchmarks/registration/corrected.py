"""Landmark error of the corrected transform beside elastix's and ConvexAdam's.

Also what 19 of the landmarks, drawn at random, do for the regions at the rest.
"""

import time

import numpy as np
import SimpleITK as sitk
from convexAdam.convex_adam_MIND import convex_adam_pt

from fitting.registration.real import RealPair, breathing_pairs, registered
from fitting.runs import arguments, print_table
from imageconfidence import PairMatch, match_pair
from imageconfidence.registration.pair.transforms import PointTransform

GIVEN, DRAWS = 19, 40


def by_convex_adam(pair: RealPair) -> sitk.Transform:
    """With its defaults, on cubic voxels as it expects them."""
    spacing = min(pair.fixed.GetSpacing())
    size = (np.multiply(pair.fixed.GetSize(), pair.fixed.GetSpacing()) / spacing).astype(int)
    geometry = pair.fixed.GetOrigin(), [spacing] * 3, pair.fixed.GetDirection()
    fixed, moving = (
        sitk.Resample(image, size.tolist(), sitk.Transform(), sitk.sitkLinear, *geometry)
        for image in (pair.fixed, pair.moving)
    )
    voxels = convex_adam_pt(fixed, moving)[..., ::-1]
    field = sitk.GetImageFromArray(spacing * voxels @ np.reshape(geometry[2], (3, 3)).T)
    field.CopyInformation(fixed)
    return sitk.DisplacementFieldTransform(field)


def error(pair: RealPair, transform: sitk.Transform) -> float:
    landed = PointTransform(transform, 3)(pair.fixed_points)
    return float(np.linalg.norm(landed - pair.moving_points, axis=1).mean())


def with_landmarks(pair: RealPair, match: PairMatch) -> tuple[float, float]:
    """The other landmarks' coverage, and their median radius."""
    rng, found = np.random.default_rng(0), []
    alone = match.report(pair.moving_points, space="moving")
    for _ in range(DRAWS):
        given = rng.permutation(len(pair.fixed_points)) < GIVEN
        calibration = match.calibrate((pair.fixed_points[given], pair.moving_points[given]))
        report = alone.with_landmarks(calibration)
        radius = np.nanmedian(np.cbrt(report.radii().prod(axis=1)))
        found.append((report.contains(pair.fixed_points)[~given].mean(), radius))
    return 100 * np.mean(found, axis=0)[0], np.median(found, axis=0)[1]


def main() -> None:
    options, rows = arguments(__doc__), []
    for pair in breathing_pairs(options.data):
        none, elastix = (registered(pair, name, options.cache) for name in ("none", "elastix"))
        start = time.process_time()
        match = match_pair(pair.fixed, pair.moving, elastix)
        corrected, middle = match.corrected_transform(), time.process_time()
        peer, end = by_convex_adam(pair), time.process_time()
        errors = [f"{error(pair, each):.2f}" for each in (none, elastix, corrected, peer)]
        calibrated = "{:.0f} ({:.1f})".format(*with_landmarks(pair, match))
        rows.append([pair.name, *errors, f"{middle - start:.0f}, {end - middle:.0f}", calibrated])
    header = ["Pair", "Unregistered", "elastix", "Corrected", "ConvexAdam"]
    print_table([*header, "CPU s: ours, ConvexAdam", f"With {GIVEN} landmarks: % (radius)"], rows)


if __name__ == "__main__":
    main()
