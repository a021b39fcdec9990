"""Generated pairs whose true correspondence is known, for demos, self-tests and sample data."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from ..images import apply_matrix, image_like, index_to_world
from ..points import spread
from .pair.transforms import PointTransform
from .simulation import add_noise, random_warp, rigid_motion

SHAPES = {2: (192, 192), 3: (72, 72, 60)}
SPACINGS = {2: 1.0, 3: 2.0}
# Air, rim, and three tissues, in two modalities whose contrast is reversed, as T1's and T2's are.
INTENSITIES = ((0, 900, 250, 450, 650), (0, 200, 850, 600, 350))


@dataclass(frozen=True)
class PhantomPair:
    fixed: sitk.Image
    moving: sitk.Image
    transform: sitk.Transform  # a rigid registration, fixed to moving, that misses the warp
    truth: sitk.Transform  # moving to fixed, exactly
    points: np.ndarray  # in fixed space, inside the body
    labels: sitk.Image  # the fixed image's tissues: 1 is the rim, 2 to 4 lie inside

    def true_positions(self, points: np.ndarray | None = None) -> np.ndarray:
        """Where the anatomy lies that the registered moving image shows at these points."""
        return self.landmarks(points)[0]

    def landmarks(self, points: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Exactly corresponding (fixed points, moving points), near these points."""
        d = self.fixed.GetDimension()
        moving = PointTransform(self.transform, d)(
            self.points if points is None else np.asarray(points)
        )
        return PointTransform(self.truth, d)(moving), moving


def phantom_pair(
    dimension: int = 2,
    *,
    warp: float = 3.0,
    multimodal: bool = False,
    points: int = 24,
    noise: float = 0.02,
    seed: int = 0,
) -> PhantomPair:
    """A head-like pair whose registration is wrong by a smooth `warp`, in mm root mean square."""
    if dimension not in SHAPES:
        raise InputError(f"A phantom is 2D or 3D, not {dimension}D.")
    rng = np.random.default_rng(seed)
    shape, spacing = SHAPES[dimension], SPACINGS[dimension]
    tissues, radius = _tissues(shape[::-1], rng)
    labels = sitk.GetImageFromArray(tissues, isVector=False)
    labels.SetSpacing([spacing] * dimension)
    labels.SetOrigin([-spacing * (size - 1) / 2 for size in shape])

    def scan(modality: int) -> sitk.Image:
        values = np.array(INTENSITIES[modality], np.float32)[tissues]
        return image_like(ndimage.gaussian_filter(values, 0.8), labels)

    def noisy(image: sitk.Image) -> sitk.Image:
        values = sitk.GetArrayFromImage(image)
        add_noise(values, noise, rng)
        return image_like(values, image)

    motion = rigid_motion(labels, 6.0, rng.uniform(-4, 4, dimension), rng)
    truth = sitk.CompositeTransform([motion, random_warp(labels, warp, 60.0, rng)])
    moving = sitk.Resample(scan(int(multimodal)), truth, sitk.sitkLinear)
    indices = spread(np.argwhere(radius < 0.8)[:, ::-1], points, rng)
    return PhantomPair(
        noisy(scan(0)),
        noisy(moving),
        motion.GetInverse(),
        truth,
        apply_matrix(index_to_world(labels), indices),
        labels,
    )


def _tissues(shape: tuple[int, ...], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Folded bands inside an oval rim, and each voxel's distance from the centre (1 at the rim)."""
    axes = np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij")
    reach = (0.82, 0.85, 0.7)[-len(shape) :]
    radius = np.linalg.norm([axis / half for axis, half in zip(axes, reach, strict=True)], axis=0)
    folds = ndimage.gaussian_filter(rng.standard_normal(shape), 3.5 if len(shape) == 2 else 2.2)
    inner = 2 + np.digitize(folds / folds.std(), [-0.6, 0.4])
    return np.select([radius > 1, radius > 0.92], [0, 1], inner).astype(np.uint8), radius
