"""Folds for cross-validation."""

from collections.abc import Sequence

import numpy as np

FOLDS = 5


def folds_of(groups: Sequence[int], most: int = FOLDS) -> np.ndarray:
    """Each item's fold, from 0, in folds of about one size. A group is never split."""
    from sklearn.model_selection import GroupKFold

    folds, count = np.zeros(len(groups), int), min(most, len(set(groups)))
    if count > 1:
        for fold, (_, left_out) in enumerate(GroupKFold(count).split(folds, groups=groups)):
            folds[left_out] = fold
    return folds
