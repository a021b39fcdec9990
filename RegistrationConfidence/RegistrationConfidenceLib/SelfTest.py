"""The module's self-test: predict the example's errors, and compare with the phantom's truth."""

import numpy as np

from imageconfidence.registration.verdicts import VERDICT_COLOURS
from ImageConfidenceLib.Outputs.Tables import readTable

from .Example import loadExample
from .Logic import RegistrationConfidenceLogic


def check() -> None:
    example = loadExample()
    logic = RegistrationConfidenceLogic()
    report = logic.run(example.fixed, example.moving, example.transform, example.points)

    truth = example.phantom.true_positions(report.points)
    errors = np.linalg.norm(truth - report.points, axis=1)
    missed = np.linalg.norm(truth - report.centres, axis=1)
    assert report.contains(truth).mean() >= 0.9, "The regions hold the truth"
    assert missed.mean() < errors.mean() / 2, "The offsets explain most of the error"

    table = readTable(logic.outputs.get("points"))
    assert np.mean(np.array(table["Bound (mm)"]) >= errors) >= 0.9, "The bounds hold"
    for verdict in VERDICT_COLOURS:
        drawn = logic.outputs.get(verdict).GetPolyData().GetNumberOfPoints() > 0
        assert drawn == (verdict in table["Verdict"]), "What the table lists is drawn"
