"""Running the code blocks of a page of the manual."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASED_EXAMPLES, STORED = ROOT / "Testing/release/examples", ROOT / "Testing/release/stored"


def run_python(page):
    """In order, as one program. Returns its variables."""
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    variables = {"__name__": "example"}
    exec(compile("\n".join(blocks), page.name, "exec"), variables)
    return variables


def run_commands(page, command):
    """In the current folder. A block that is not `sh` is a file, named after its language."""
    blocks = re.findall(r"```(\w+) ?(\S*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    for language, name, body in blocks:
        if language != "sh":
            Path(name).write_text(body)
            continue
        for line in body.replace("\\\n", "").splitlines():
            program, *words = shlex.split(line)
            assert program == "imageconfidence"
            command(*words)
