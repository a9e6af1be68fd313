"""Runs the Python examples of a page, as they stand in it."""

import io
import re
from contextlib import redirect_stdout

from tests.support.processes import ROOT


def run_examples(page, using):
    """Those from the one that imports the name `using`, up to the next that imports another of vaxlabel's.

    A comment after a `print` says what it prints.
    """
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    examples = re.split(r"(?m)^(?=from vaxlabel import )", "".join(blocks))
    [example] = (each for each in examples if using in each.partition("\n")[0])
    with redirect_stdout(io.StringIO()) as output:
        exec(compile(example, page, "exec"), {})
    promised = re.findall(r"print\(.*\)  # (.*)", example)
    assert promised
    assert [line for line in output.getvalue().splitlines() if line in promised] == promised, (
        output.getvalue()
    )
