"""The models' envelope, and the migration of older versions."""

import json

import pytest

from imageconfidence import InputError
from imageconfidence.files.models import FORMAT_VERSION, ModelKind, read_model, write_model

KIND = ModelKind("toy", lambda content: content["mm"], {1: lambda old: {"mm": 10 * old["cm"]}})


def stored(folder, version, content):
    path = folder / "model.json"
    write_model(path, KIND.name, content)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": version}))
    return path


@pytest.mark.parametrize(("version", "content"), [(1, {"cm": 2}), (FORMAT_VERSION, {"mm": 20})])
def test_only_older_content_is_migrated_and_the_file_stays(tmp_path, version, content):
    path = stored(tmp_path, version, content)
    before = path.read_bytes()
    assert read_model(path, ModelKind("other", dict), KIND) == 20
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("version", "message"),
    [(FORMAT_VERSION + 1, "newer"), *((bad, "damaged") for bad in (1, 0, 1.5, "2", None))],
)
def test_a_version_that_does_not_fit_is_refused(tmp_path, version, message):
    with pytest.raises(InputError, match=message):
        read_model(stored(tmp_path, version, {"mm": 20}), KIND)
