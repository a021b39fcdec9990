"""A probable mistake in a segmentation, with its fix."""

from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from ...words import size_in_words

LEAK, MISSED_PART, LOST_END, STRAY_PIECE = "leak", "missed part", "lost end", "stray piece"
# From here a fix is made unasked. Spoiling a right mask is worse than leaving a listed mistake.
LIKELY = 0.72


@dataclass(frozen=True)
class Mistake:
    label: int
    kind: str
    position: np.ndarray  # mm, LPS: in the midst of it
    volume: float  # mm³
    probability: float
    fix: sitk.Image = field(repr=False)  # the voxels to add or to take away, on their own box

    @property
    def adds(self) -> bool:
        return self.kind in (MISSED_PART, LOST_END)

    def sentence(self, name: str | None = None) -> str:
        place = ", ".join(f"{value:.0f}" for value in self.position)
        verb = "probably has" if self.probability >= LIKELY else "may have"
        size, chance = size_in_words(self.volume, 3, figures=2), min(self.probability, 0.99)
        return (
            f"{spoken(name or str(self.label))} {verb} a {self.kind} of {size} "
            f"at ({place}) LPS ({chance:.0%} likely)."
        )

    def __str__(self) -> str:
        return self.sentence()


def spoken(name: str) -> str:
    """A structure's name in a sentence. A label image's are mere numbers."""
    return f"Structure {name}" if name.isdigit() else name
