"""The few constants that real landmarks add to a model which has only seen simulations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import optimize, stats

from fitting.registration.measured import MeasuredPair
from imageconfidence.registration.regions.ellipsoids import student_radius
from imageconfidence.registration.residual.model import LEVELS, Allowance, ResidualModel, regime_of

ROUNDS = 3


def with_tails(model: ResidualModel, freedom: float) -> ResidualModel:
    """With the radii of Student's t."""
    return model.with_radii(
        np.array([student_radius(level, model.dimension, freedom) for level in LEVELS])
    )


def for_real_anatomy(
    model: ResidualModel,
    usual: Sequence[MeasuredPair],
    unlike: Sequence[MeasuredPair],
    pixels: float | None = None,
) -> ResidualModel:
    """Three constants come from `usual`: the factor, the pixels and the weight of the tails.

    The term for unlike images comes from `unlike`. All are the likeliest, and depend on each other,
    so they take turns. Last, the regions are resized to hold 95% of `usual`.
    Where the `pixels` are known already, they stay.
    """
    pairs, others = _Misses(model, usual), _Misses(model, unlike)
    allowance, freedom = Allowance(pixels=pixels or 0.2), 6.0
    free = ["factor", "freedom"] + ["pixels"] * (pixels is None)
    for _ in range(ROUNDS):
        allowance, freedom = others.likeliest(allowance._replace(unlike=2), freedom, ["unlike"])
        allowance, freedom = pairs.likeliest(allowance, freedom, free)
    resize = pairs.quantile(allowance) / student_radius(0.95, model.dimension, freedom)
    allowance = Allowance(*np.multiply(allowance, resize).tolist())
    return with_tails(replace(model, allowance=allowance), freedom)


class _Misses:
    """From the centres to the landmarks. Every named pair weighs the same."""

    def __init__(self, model: ResidualModel, pairs: Sequence[MeasuredPair]) -> None:
        answered = [p for p in pairs if model.grade(p.example.pair).name != "unreliable"]
        examples = [pair.example for pair in answered]
        regions = [model.networks[regime_of(e.pair)].regions(e.evidence) for e in examples]
        self._parts = [(r[1], e.pair) for r, e in zip(regions, examples, strict=True)]
        self._misses = np.vstack([e.offsets - r[0] for r, e in zip(regions, examples, strict=True)])
        names = np.repeat([pair.name for pair in answered], [len(e.offsets) for e in examples])
        _, owners, counts = np.unique(names, return_inverse=True, return_counts=True)
        self._weights = 1 / counts[owners] / len(counts)

    def likeliest(
        self, start: Allowance, freedom: float, free: list[str]
    ) -> tuple[Allowance, float]:
        """With the constants named in `free` fitted."""
        d, constants = self._misses.shape[1], start._asdict() | {"freedom": freedom}

        def tried(logs: np.ndarray) -> tuple[Allowance, float]:
            *allowance, freedom = (constants | dict(zip(free, np.exp(logs), strict=True))).values()
            return Allowance(*allowance), freedom

        def loss(logs: np.ndarray) -> float:
            allowance, freedom = tried(logs)
            whitened, log_sizes = self._whitened(allowance)
            density = stats.multivariate_t(np.zeros(d), df=freedom).logpdf(whitened)
            return self._weights @ (log_sizes - density)

        logs = np.log([constants[name] for name in free])
        # Two real scans are not easier to match than two copies of one.
        bounds = [(0 if name == "factor" else None, None) for name in free]
        return tried(optimize.minimize(loss, logs, method="L-BFGS-B", bounds=bounds).x)

    def quantile(self, allowance: Allowance) -> float:
        """The Mahalanobis radius that holds 95%."""
        scores = np.linalg.norm(self._whitened(allowance)[0], axis=1)
        return np.quantile(scores, 0.95, weights=self._weights, method="inverted_cdf")

    def _whitened(self, allowance: Allowance) -> tuple[np.ndarray, np.ndarray]:
        roots = np.linalg.cholesky(np.vstack([allowance.added_to(*part) for part in self._parts]))
        whitened = np.linalg.solve(roots, self._misses[..., None])[..., 0]
        return whitened, np.log(np.einsum("nii->ni", roots)).sum(axis=1)
