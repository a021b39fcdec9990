import pytest

from imageconfidence import match_pair
from imageconfidence.registration.phantoms import phantom_pair


@pytest.fixture(scope="session")
def flat():
    return phantom_pair(2, points=40)


@pytest.fixture(scope="session")
def flat_match(flat):
    return match_pair(flat.fixed, flat.moving, flat.transform)


@pytest.fixture(scope="session")
def solid():
    return phantom_pair(3, points=40)


@pytest.fixture(scope="session")
def solid_match(solid):
    return match_pair(solid.fixed, solid.moving, solid.transform)
