"""Running a batch of Markov chains until they hold enough effective samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ...progress import Progress, silent
from .diagnostics import HIGHEST_R_HAT, WORST_SHARE, Convergence, assess

PATIENCE = 16  # times the shortest run, before a run stops and reports that it has not converged
_FEWEST_DRAWS = 24
_WATCHED = 32  # boundary points that convergence is judged on


class Chains(Protocol):
    count: int

    def advance(self) -> None: ...

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each chain's state, its energy, and the boundary's position at some places."""
        ...


@dataclass(frozen=True)
class Draws:
    """Draw after draw, with the chains of one draw together."""

    states: np.ndarray
    energies: np.ndarray
    positions: np.ndarray
    convergence: Convergence
    chains: int


class StepSize:
    """A move's scale, tuned towards an acceptance rate during warm-up and then left alone."""

    def __init__(self, value: float, highest: float = np.inf, target: float = 0.35) -> None:
        self.value, self._highest, self._target = min(value, highest), highest, target

    def adapt(self, accepted: np.ndarray) -> None:
        change = np.exp(1.2 * (accepted.mean() - self._target))
        self.value = float(min(self.value * change, self._highest))


def accept(log_ratio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return log_ratio > -rng.standard_exponential(log_ratio.shape, np.float32)


def run(
    chains: Chains,
    samples: int,
    progress: Progress = silent,
    preview: Callable[[Draws], None] | None = None,
) -> Draws:
    shortest = max(_FEWEST_DRAWS, -(-3 * samples // (2 * chains.count)))
    kept: list[tuple[np.ndarray, ...]] = []
    goal, limit, made, stride = shortest, PATIENCE * shortest, 0, 1
    previews = {8, 16} if preview else set()
    while True:
        chains.advance()
        made += 1
        progress(made / (made + 0.25 * shortest + goal - made), "Sampling")
        if made % stride == 0:
            kept.append(chains.draw())
        if len(kept) >= 4 * shortest:  # a slow run keeps as many draws as a quick one
            kept, stride = kept[1::2], 2 * stride
        if made < goal and made not in previews:
            continue
        states, energies, positions = (np.concatenate(part) for part in zip(*kept, strict=True))
        state = assess(_watched(positions, chains.count), samples)
        draws = Draws(states, energies, positions, state, chains.count)
        if made >= goal:
            needed = made * 1.1 * _short_by(state, samples)
            hopeless = made >= 4 * shortest and needed > 2 * limit
            if state.converged or made >= limit or hopeless:
                return draws
            goal = min(int(np.clip(needed, 1.2 * made, 2.5 * made)), limit)
        if preview:
            preview(draws)


def thinned(draws: Draws, samples: int) -> Draws:
    """Whole draws, evenly spread in time, that come to at least `samples` if there are so many."""
    made = len(draws.states) // draws.chains
    count = min(max(-(-samples // draws.chains), 4), made)
    chains = min(-(-samples // count), draws.chains)
    times = np.linspace(0, made - 1, count).round().astype(int)
    rows = (times[:, None] * draws.chains + np.arange(chains)).ravel()
    parts = draws.states[rows], draws.energies[rows], draws.positions[rows]
    return Draws(*parts, draws.convergence, chains)


def as_returned(draws: Draws, positions: np.ndarray, samples: int) -> Convergence:
    """The run's verdict, with the effective size of the samples kept from these thinned draws."""
    trace = _watched(positions, draws.chains)
    judged = len(trace) // 2 * 2 * draws.chains
    own, share = assess(trace, judged), min(samples, len(positions)) / judged
    return replace(
        draws.convergence,
        effective_samples=own.effective_samples * share,
        worst_effective_samples=own.worst_effective_samples * share,
    )


def _watched(positions: np.ndarray, chains: int) -> np.ndarray:
    watched = positions[:, :: max(1, positions.shape[1] // _WATCHED)]
    return watched.reshape(len(positions) // chains, chains, watched.shape[1])


def _short_by(state: Convergence, samples: int) -> float:
    """How many times longer the run has to be."""
    return max(
        samples / state.effective_samples,
        WORST_SHARE * samples / state.worst_effective_samples,
        (state.r_hat**2 - 1) / (HIGHEST_R_HAT**2 - 1),
    )
