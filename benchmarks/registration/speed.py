"""Time and memory of error regions, beside elastix's default B-spline registration.

The lung pair is resampled to each size. Every row runs in a fresh process, whose peak memory
includes the two images.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from fitting.registration.real import other_pairs, registered, run_elastix
from fitting.runs import arguments, print_table
from imageconfidence import Cancelled, match_pair

USUAL, LARGE = (256, 256, 130), (512, 512, 300)


def resized(image: sitk.Image, size: tuple[int, ...]) -> sitk.Image:
    spacing = np.multiply(image.GetSize(), image.GetSpacing()) / size
    origin = image.TransformContinuousIndexToPhysicalPoint(
        (spacing / image.GetSpacing() / 2 - 0.5).tolist()
    )
    geometry = origin, spacing.tolist(), image.GetDirection()
    return sitk.Resample(
        image, size, sitk.Transform(), sitk.sitkLinear, *geometry, 0, sitk.sitkInt16
    )


def cancel_lag(
    fixed: sitk.Image, moving: sitk.Image, transform: sitk.Transform, seconds: float
) -> float:
    """From a wish to stop, this long into a match, until it has returned."""
    wished = time.perf_counter() + seconds

    def progress(*_: object) -> None:
        if time.perf_counter() > wished:
            raise Cancelled

    with suppress(Cancelled):
        match_pair(fixed, moving, transform, progress=progress)
    return time.perf_counter() - wished


def measure(data: Path, cache: Path, size: tuple[int, ...], job: str) -> list[list[str]]:
    pair = next(other_pairs(data))
    fixed, moving = resized(pair.fixed, size), resized(pair.moving, size)
    name, rows = "x".join(map(str, size)), []

    def timed(what: str, work: object) -> object:
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        rows.append([what, f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.2f}"])
        return result

    if job == "elastix":
        import itk

        itk.ElastixRegistrationMethod  # noqa: B018 - loads the library before the clock starts
        timed(f"elastix B-spline, {name}", lambda: run_elastix(fixed, moving, ["bspline"]))
        return rows
    transform = registered(pair, "elastix", cache)
    match = timed(f"Error regions, {name}", lambda: match_pair(fixed, moving, transform))
    lags = [cancel_lag(fixed, moving, transform, seconds) for seconds in (0.3, 1.2, 2.2, 3.5)]
    rows.append(["Cancelling them, worst of four", f"{max(lags):.2f}", "-", "-"])
    if size == USUAL:
        points = match.body_points(10_000)
        for count in (1, 10_000, 100_000):
            many = np.resize(points, (count, 3))
            timed(f"Further points: {count:,}", lambda p=many: match.report(p).radii())
        timed("Error map", lambda: match.error_map())
        timed("Findings, after the map", lambda: match.findings)
        timed("Corrected transform, after the map", lambda: match.corrected_transform())
    return rows


def main() -> None:
    options, rows = arguments(__doc__), []
    for size, job in ((USUAL, "elastix"), (USUAL, "regions"), (LARGE, "regions")):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows += process.submit(measure, options.data, options.cache, size, job).result()
    print_table(["Work", "Wall, s", "CPU, s", "Peak, GB"], rows)


if __name__ == "__main__":
    main()
