"""What is fitted on patients that the networks have not seen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

from fitting.solids.examples import outlined
from imageconfidence.curves.inputs.stack import Stack
from imageconfidence.curves.solid.field import LIMIT, Field
from imageconfidence.curves.solid.model import SolidModel
from imageconfidence.curves.solid.reading import read
from imageconfidence.curves.solid.scores import logits_on, normal_scores
from imageconfidence.curves.solid.suspects import fix_of, suspects
from imageconfidence.images import bounding_box

VOXELS, SAMPLES = 1500, 200


@dataclass(frozen=True)
class Trial:
    """Some of one structure's voxels, and its suspects."""

    logits: np.ndarray
    labels: np.ndarray
    greys: np.ndarray  # about the structure's own
    fields: np.ndarray  # (part, voxel, sample): each part of the error field alone
    faces: np.ndarray  # (2, face): the logits on both sides of the true surface
    evidence: np.ndarray
    are_mistakes: np.ndarray


def trial(data: Path, model: SolidModel, without: tuple[str, ...], seed: int) -> Trial:
    rng = np.random.default_rng([1, seed])
    shown, drawn = outlined(data, rng, True, without)
    stack, box = Stack(shown.as_image()), bounding_box(drawn.given)
    given = drawn.given[box], [side.start for side in box]
    reading = read(stack, model, given, [], None, np.zeros((0, 3)))
    view = reading.view
    logits = np.array([logits_on(reading, model, index) for index in range(view.shape[0])])
    wrong, evidence, are_mistakes = view.given != drawn.meant[view.box], [], []
    for suspect in [] if reading.is_rough else suspects(reading):
        if fix := fix_of(suspect, reading, logits):
            evidence.append(suspect.evidence)
            are_mistakes.append(wrong[fix.box][fix.voxels].mean() > 0.5)

    truth = shown.truth[view.box]
    open_ = np.argwhere((abs(logits) < 8) | ((logits > 0) != truth))
    voxels = open_[np.sort(rng.permutation(len(open_))[:VOXELS])]
    slices = np.split(voxels, np.flatnonzero(np.diff(voxels[:, 0])) + 1)
    fields = []
    for shares in np.eye(len(model.shares)):
        field = Field(view.lattice, shares, SAMPLES, seed, 0)
        fields.append(np.vstack([field(s[0, 0], s[:, 1], s[:, 2]) for s in slices]))
    return Trial(
        logits[*voxels.T],
        truth[*voxels.T],
        view.contrast.broad(view.grey[*voxels.T]),
        np.array(fields, np.float16),
        _faces(logits, truth, view.spacing, rng),
        np.reshape(evidence, (-1, len(model.mistake_odds))),
        np.array(are_mistakes, bool),
    )


def _faces(
    logits: np.ndarray, truth: np.ndarray, spacing: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Drawn in proportion to their area."""
    pairs, areas = [], []
    for axis, step in enumerate(spacing):
        values, is_face = np.moveaxis(logits, axis, 0), np.diff(np.moveaxis(truth, axis, 0), axis=0)
        pairs.append([values[1:][is_face], values[:-1][is_face]])
        areas += [1 / step] * np.count_nonzero(is_face)
    if not areas:
        return np.zeros((2, 0))
    return np.hstack(pairs)[:, rng.choice(len(areas), VOXELS, p=np.divide(areas, sum(areas)))]


def calibrated(model: SolidModel, trials: list[Trial]) -> SolidModel:
    faces = np.hstack([t.faces for t in trials]).astype(float)

    def excess(sharpness: float) -> float:
        """Of the 95% band's coverage."""
        return np.mean(abs(special.expit(sharpness * faces).mean(axis=0) - 0.5) < 0.475) - 0.95

    sharpness = optimize.brentq(excess, 0.2, 3, xtol=1e-3)
    evidence = np.vstack([t.evidence for t in trials])
    labels = np.concatenate([t.are_mistakes for t in trials])
    odds = LogisticRegression(fit_intercept=False, alpha=0.1).fit(evidence, labels).coef_[0]
    return SolidModel(model.weights, float(sharpness), _shares(trials, sharpness), odds)


def _shares(trials: list[Trial], sharpness: float) -> np.ndarray:
    """The mean of the best in resampled trials, as several score nearly alike."""
    tried = np.array(
        [
            [common, (1 - common) * broad, (1 - common) * (1 - broad)]
            for common in (0.02, 0.06, 0.12, 0.2, 0.3)
            for broad in (0.2, 0.45, 0.7, 0.9)
        ]
    )
    losses = np.array([_field_losses(each, sharpness, tried) for each in trials])
    resampled = np.random.default_rng(0).poisson(size=(1000, len(trials))) @ losses
    return tried[resampled.argmin(axis=1)].mean(axis=0)


def _field_losses(trial: Trial, sharpness: float, tried: np.ndarray) -> list[float]:
    """Log interval scores of a sample's volume, its intensity, and its part off the median."""
    scores, fields = normal_scores(trial.logits, sharpness), trial.fields.astype("f4")
    measures = np.array([np.ones_like(scores), trial.greys, np.where(scores > 0, -1, 1)], "f4")
    real, losses = measures @ trial.labels, []
    for shares in tried:
        field = np.tensordot(np.sqrt(shares, dtype="f4"), fields, 1).clip(-LIMIT, LIMIT)
        low, high = np.quantile(measures @ (scores[:, None] + field > 0), [0.05, 0.95], axis=1)
        missed = np.maximum(low - real, real - high).clip(0)
        losses.append(np.log(1 + high - low + 20 * missed).sum())
    return losses
