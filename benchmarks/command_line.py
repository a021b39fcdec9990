"""Time whole commands, from Python's start to the last file written, on small and large inputs.

    python -m benchmarks.command_line DATA [WORD ...]

With words, only the rows that contain one are run. Needs Linux, for the memory figure.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from imageconfidence.files.transforms import read_transform
from imageconfidence.images import apply_matrix, index_to_world

PAIR = "registration fixed-{0}.nrrd moving-{0}.nrrd affine.tfm"
COMMANDS = {
    "Demo": "demo",
    "One prostate slice": "curves mr.nrrd slice.nrrd",
    "The slice, 10,000 samples": "curves mr.nrrd slice.nrrd --samples 10000",
    "A whole prostate": "curves mr.nrrd gland.nrrd",
    "The prostate in 512x512x600": "curves large.nrrd gland.nrrd",
    "The prostate in 512x512x600, `--cropped`": "curves large.nrrd gland.nrrd --cropped",
    "Lung pair, 256x256x130": PAIR.format(256),
    "The pair, 10,000 points": PAIR.format(256) + " --points 10000.csv",
    "The pair, 100,000 points": PAIR.format(256) + " --points 100000.csv",
    "The pair, `--maps`": PAIR.format(256) + " --maps",
    "Lung pair, 512x512x300": PAIR.format(512),
    "Batch of 10 slices, one worker": "batch cases.csv --workers 1",
    "Batch of 10 slices, two workers": "batch cases.csv --workers 2",
    "Refusing 5000x5000x5000 voxels": "curves huge.nrrd gland.nrrd",
    "Refusing 3,000,000 points": "curves mr.nrrd slice.nrrd --pins 3000000.csv",
}


def prepare(data: Path, folder: Path) -> None:
    os.chdir(folder)
    image, gland = (
        sitk.ReadImage(data / f"prostate-mr-human/case02_{name}.nii.gz")
        for name in ("image", "label")
    )
    sitk.WriteImage(image, "mr.nrrd")
    sitk.WriteImage(gland, "gland.nrrd")
    areas = sitk.GetArrayViewFromImage(gland).sum(axis=(1, 2))
    print(f"The prostate has {np.count_nonzero(areas)} slices.\n")
    widest = int(areas.argmax())
    sitk.WriteImage(gland[:, :, widest : widest + 1], "slice.nrrd")
    padding = np.subtract((512, 512, 600), image.GetSize())
    large = sitk.ConstantPad(image, (padding // 2).tolist(), (padding - padding // 2).tolist())
    sitk.WriteImage(large, "large.nrrd")
    rows = (f"mr.nrrd,slice.nrrd,{seed}" for seed in range(10))
    Path("cases.csv").write_text("\n".join(["image,outline,seed", *rows]))

    sitk.WriteTransform(
        read_transform(data / "slicer-files/elastix/lung_affine_3d.txt"), "affine.tfm"
    )
    for name in ("moving", "fixed"):
        scan = sitk.ReadImage(data / f"landmarks-lung-ct/case01_{name}.nii.gz")
        for size in ((256, 256, 130), (512, 512, 300)):
            spacing = np.multiply(scan.GetSpacing(), scan.GetSize()) / size
            grid = {"outputOrigin": scan.GetOrigin(), "outputDirection": scan.GetDirection()}
            finer = sitk.Resample(
                scan,
                size,
                outputSpacing=spacing.tolist(),
                useNearestNeighborExtrapolator=True,
                **grid,
            )
            sitk.WriteImage(finer, f"{name}-{size[0]}.nrrd")
    for count in (10_000, 100_000):
        indices = np.random.default_rng(0).uniform(0.2, 0.8, (count, 3)) * scan.GetSize()
        points = apply_matrix(index_to_world(scan), indices)
        np.savetxt(f"{count}.csv", points, "%.3f", ",", header="l,p,s", comments="")
    Path("3000000.csv").write_text("l,p,s\n" + "1.5,2.5,3.5\n" * 3_000_000)
    header = "NRRD0004\ntype: uchar\ndimension: 3\nencoding: raw\nsizes: 5000 5000 5000\n\n"
    Path("huge.nrrd").write_text(header)


def measure(name: str, folder: Path) -> str:
    words = [sys.executable, "-m", "imageconfidence", *COMMANDS[name].split(), "--output"]
    words.append(tempfile.mkdtemp(dir=folder))
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(words, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) != (2 if name.startswith("Refusing") else 0):
            log.seek(0)
            sys.exit(f"{name} went wrong:\n{log.read().decode()}")
    cpu = usage.ru_utime + usage.ru_stime
    return f"| {name} | {wall:.1f} | {cpu:.1f} | {usage.ru_maxrss / 1e6:.2f} |"


if __name__ == "__main__":
    source, wanted = Path(sys.argv[1]).absolute(), sys.argv[2:] or [""]
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own: a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(prepare, source, Path(scratch)).result()
        # Python compiles an installed package once, so the first run is not counted.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch) / "compiled")
        measure("Demo", Path(scratch))
        print("| Command | Wall, s | CPU, s | Peak memory of one process, GB |\n|---|---|---|---|")
        for row in COMMANDS:
            if any(word in row for word in wanted):
                print(measure(row, Path(scratch)), flush=True)
