"""The paper's appearance model: one intensity histogram inside the curve and one outside."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ...files.models import ModelKind, write_model

BINS = 96
_FLOOR = 1e-3  # of an even histogram, so that an unseen intensity is unlikely and not impossible


@dataclass(frozen=True)
class HistogramModel:
    validation = None

    intensities: np.ndarray  # bin centres
    inside: np.ndarray  # densities
    outside: np.ndarray

    @classmethod
    def learn(cls, inside: np.ndarray, outside: np.ndarray) -> "HistogramModel":
        sides = [side.astype(float) for side in (inside, outside)]
        ends = np.array([np.quantile(side, [0.002, 0.998]) for side in sides if side.size])
        low, high = ends.min(), ends.max()
        width = (high - low) / (BINS - 1) or 1.0
        densities = []
        for side in sides:
            bins = np.clip(np.rint((side - low) / width), 0, BINS - 1).astype(np.intp)
            bandwidth = 1.06 * bins.std() * len(bins) ** -0.2 if len(bins) else 0  # Silverman's
            counts = np.bincount(bins, minlength=BINS) / max(len(bins), 1)
            shares = ndimage.gaussian_filter1d(counts, max(bandwidth, 1.0)) + _FLOOR / BINS
            densities.append(shares / shares.sum() / width)
        return cls(low + width * np.arange(BINS), *densities)

    def costs(self, pixels: np.ndarray) -> np.ndarray:
        """What it costs for each pixel to be inside rather than outside."""
        return np.interp(pixels, self.intensities, np.log(self.outside / self.inside))

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        content = {name: values.tolist() for name, values in vars(self).items()}
        write_model(path, HISTOGRAMS.name, content, overwrite)

    @classmethod
    def from_json(cls, content: Any) -> "HistogramModel":
        table = np.array([content[name] for name in ("intensities", "inside", "outside")], float)
        usable = np.isfinite(table).all() and (table[1:] > 0).all()
        if table.ndim != 2 or table.shape[1] < 2 or not usable or (np.diff(table[0]) <= 0).any():
            raise ValueError("not two histograms")
        return cls(*table)


HISTOGRAMS = ModelKind("curve-histograms", HistogramModel.from_json)
