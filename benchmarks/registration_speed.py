"""Time and memory of error regions, beside elastix's default B-spline registration.

The lung pair is resampled to each size. Every row runs in a fresh process, whose peak memory
includes the two images.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from imageconfidence import match_pair
from registration_cases import arguments, print_table
from registration_real import real_pairs, registered, run_elastix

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


def measure(data: Path, cache: Path, size: tuple[int, ...], job: str) -> list[list[str]]:
    pair = next(real_pairs(data))
    fixed, moving = resized(pair.fixed, size), resized(pair.moving, size)
    name, rows, ticks = "x".join(map(str, size)), [], []

    def progress(*_: object) -> None:
        ticks.append(time.thread_time())

    def timed(what: str, work: object) -> object:
        ticks[:] = [time.thread_time()]
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        gap = f"{np.diff([*ticks, time.thread_time()]).max():.2f}" if len(ticks) > 1 else "-"
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        rows.append([what, f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.2f}", gap])
        return result

    if job == "elastix":
        import itk

        itk.ElastixRegistrationMethod  # noqa: B018 - loads the library before the clock starts
        timed(f"elastix B-spline, {name}", lambda: run_elastix(fixed, moving, ["bspline"]))
        return rows
    transform = registered(pair, "elastix B-spline", cache)
    match = timed(
        f"Error regions, {name}", lambda: match_pair(fixed, moving, transform, progress=progress)
    )
    if size == USUAL:
        points = match.body_points(10_000)
        for count in (1, 10_000, 100_000):
            many = np.resize(points, (count, 3))
            timed(
                f"{count:,} more points", lambda p=many: match.report(p, progress=progress).radii()
            )
        timed("Error map", lambda: match.error_map(progress=progress))
    return rows


def main() -> None:
    options, rows = arguments(__doc__), []
    for size, job in ((USUAL, "elastix"), (USUAL, "regions"), (LARGE, "regions")):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows += process.submit(measure, options.data, options.cache, size, job).result()
    print_table(["Work", "Wall, s", "CPU, s", "Peak, GB", "Longest without progress, s"], rows)


if __name__ == "__main__":
    main()
