"""Effective samples per second: our moves, the paper's move alone, and emcee, on one posterior."""

import time
from collections.abc import Callable

import emcee
import numpy as np
import SimpleITK as sitk

from benchmarks.curves.reporting import arguments, print_header, print_row
from benchmarks.curves.slice_tasks import as_images, rough_tasks
from imageconfidence import sample_curves
from imageconfidence.curves.inputs import outlines
from imageconfidence.curves.inputs.problem import ContourProblem
from imageconfidence.curves.learned.model import default_model
from imageconfidence.curves.learned.offset_chains import OffsetChains, OffsetPosterior
from imageconfidence.curves.learned.stages import run_stages
from imageconfidence.curves.mcmc import chains
from imageconfidence.curves.mcmc.diagnostics import WORST_SHARE, effective_size_and_r_hat
from imageconfidence.curves.paper import paper_sampler
from imageconfidence.curves.paper.polygon_chains import PolygonChains
from imageconfidence.curves.paper.polygon_moves import PaperMove, smoothing_matrix

WANTED = 1000


def seconds_needed(advance: Callable[[], np.ndarray], budget: float) -> np.ndarray:
    """CPU time to 1,000 effective samples at the median place, and to 400 at the worst as well.

    Chains too slow to mix within the budget still count one sample each, which flatters them.
    """
    trace, start = [], time.process_time()
    while time.process_time() - start < budget:
        trace.append(advance())
    spent = time.process_time() - start
    effective, _ = effective_size_and_r_hat(np.array(trace[:: len(trace) // 2000 + 1]))
    shares = [1 / np.median(effective), WORST_SHARE / effective.min()]
    return spent * WANTED * np.maximum.accumulate(shares)


def on_phantom(budget: float) -> None:
    """The paper's posterior on a 256x256 slice whose noise is three times its contrast."""
    rng = np.random.default_rng(0)
    y, x = np.indices((256, 256)) - 128
    truth = np.hypot(x, y) < 45 + 6 * np.cos(3 * np.arctan2(y, x))
    pixels = truth + 3 * rng.standard_normal(truth.shape)
    images = (sitk.GetImageFromArray(a) for a in (pixels, truth.astype(np.uint8)))
    stack, (ring,), *_ = outlines.read_outline(*images, None)
    problem, costs = ContourProblem(stack, ring), (0.5 - pixels) / 9
    ours, fixed, _ = paper_sampler.warm_up(problem, costs, 0.5, rng)

    def needed(batch: PolygonChains, seconds: float) -> np.ndarray:
        return seconds_needed(lambda: (batch.advance(), batch.draw()[2])[1], seconds)

    our_time, theirs = needed(ours, 3 * budget), {}
    for width in (1, 2):
        move = PaperMove(fixed, 0.5, width)
        batch = PolygonChains(ours.posterior, [move], ours.curves, rng)
        for _ in range(40):
            batch.sweep(adapt=True)
        theirs[width] = needed(batch, 6 * budget)
    print_header(["Phantom, the paper's posterior", "1,000 at the median", "And 400 at the worst"])
    print_row("All moves", *(f"{seconds:.2f} s" for seconds in our_time))
    for width, times in theirs.items():
        cells = (f"{s:.0f} s ({s / t:.0f}x)" for s, t in zip(times, our_time, strict=True))
        print_row(f"The paper's move alone, kernel of {width} vertices", *cells)


def paper_move_on_offsets(posterior, start, width: float, rng) -> Callable[[], np.ndarray]:
    """The paper's smooth push along the columns. Its drift is the offsets' own curvature."""
    smooth = smoothing_matrix(start.shape[1], width)
    roughen, step = np.linalg.inv(smooth), chains.StepSize(0.1, target=0.25)
    ring = np.eye(len(smooth), dtype=np.float32)
    drift = (np.roll(ring, 1, 0) + np.roll(ring, -1, 0) - 2 * ring) @ smooth @ smooth / 2
    offsets, energy = start.copy(), posterior.energy(start)

    def move() -> np.ndarray:
        noise = rng.standard_normal(offsets.shape, np.float32)
        push = step.value**2 * offsets @ drift + step.value * noise @ smooth
        candidates = offsets + push
        back = (-push - step.value**2 * candidates @ drift) @ roughen / step.value
        proposed = posterior.energy(candidates)
        accepted = chains.accept(energy - proposed + (noise**2 - back**2).sum(axis=1) / 2, rng)
        offsets[accepted], energy[accepted] = candidates[accepted], proposed[accepted]
        return accepted

    def advance() -> np.ndarray:
        for _ in range(20):
            move()
        return offsets[:, ::2].copy()

    for _ in range(200):
        step.adapt(move())
    return advance


def emcee_on_offsets(posterior, start: np.ndarray) -> Callable[[], np.ndarray]:
    sampler = emcee.EnsembleSampler(*start.shape, lambda x: -posterior.energy(x), vectorize=True)
    states = sampler.sample(start.astype(float), iterations=None, thin_by=10, store=False)
    return lambda: next(states).coords[:, ::2].copy()


def on_prostate(task, budget: float) -> list[float]:
    """Ours is timed whole, maps included; the others start in equilibrium, set-up free."""
    rng, images = np.random.default_rng(0), as_images(task)
    start = time.process_time()
    result = sample_curves(*images)
    result.bands(), result.probability
    ours = time.process_time() - start
    assert result.converged
    stack, (ring,), *_ = outlines.read_outline(*images, None)
    *_, last_stage = run_stages(
        ContourProblem(stack, ring), default_model().stages, default_model().tuning
    )
    posterior = OffsetPosterior(last_stage.prior, last_stage.costs, last_stage.input.pins)
    start = time.process_time()
    batch = OffsetChains(posterior, last_stage.approximation.sites, rng)
    batch.warm_up()
    chains.run(batch, WANTED)
    in_chains = time.process_time() - start
    batch = OffsetChains(posterior, last_stage.approximation.sites, rng, 3 * len(last_stage.costs))
    for _ in range(3):
        batch.warm_up()
    paper = min(
        seconds_needed(paper_move_on_offsets(posterior, batch.offsets[:48], width, rng), budget)[1]
        for width in (1.5, 3)
    )
    ensemble = seconds_needed(emcee_on_offsets(posterior, batch.offsets), 2 * budget)[1]
    return [ours, in_chains, paper, ensemble]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--budget", type=float, default=4, help="CPU seconds for a short run")
    options = parser.parse_args()
    on_phantom(options.budget)
    tasks = rough_tasks(options.data, "prostate")
    sample_curves(*as_images(tasks[0]), samples=10)  # imports, and the model's file
    titles = ["Ours", "Of that, chains", "The paper's move alone", "emcee"]
    print_header(["Prostate slice, default posterior", *titles])
    for task in tasks[3::24]:
        ours, in_chains, *others = on_prostate(task, options.budget)
        cells = (f"{s:.1f} s ({s / ours:.0f}x)" for s in others)
        print_row(task.case, f"{ours:.3f} s", f"{in_chains:.3f} s", *cells)


if __name__ == "__main__":
    main()
