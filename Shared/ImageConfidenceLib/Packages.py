"""Installing the one package that training needs and Slicer does not bundle."""

import tempfile
from importlib import invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path
from subprocess import CalledProcessError

from imageconfidence import InputError

from .Messages import tr as _

REQUIREMENT = "scikit-learn>=1.10"
KEPT = ("numpy", "scipy")  # Slicer was built against these, so pip must not replace them


def ensureScikitLearn() -> None:
    """On the main thread. Slicer asks the user before it installs anything."""
    if find_spec("sklearn"):
        return
    from slicer.packaging import pip_ensure

    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder) / "constraints.txt"
        pins = [f"{name}=={metadata.version(name)}" for name in KEPT]
        constraints.write_text("\n".join([*pins, "--only-binary=:all:"]), encoding="utf-8")
        try:
            pip_ensure(REQUIREMENT, constraints, requester="ImageConfidence")
        except CalledProcessError as error:
            raise InputError(
                _("Training needs scikit-learn, which could not be installed; check the network.")
            ) from error
        except RuntimeError:  # the user declined
            pass
    invalidate_caches()
    if not find_spec("sklearn"):
        raise InputError(_("Training needs scikit-learn; train again, and agree to install it."))
