"""Installs vaxlabel as users do, from a wheel and from git, and uses each install.

Each goes into a clean environment outside the checkout, with the newest dependencies that the ranges allow.
pip's own settings, such as PIP_CONSTRAINT, apply. The git install has only what is committed.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
POSTS = "posts.jsonl"


def run(*command: object, folder: Path | None = None) -> None:
    words = list(map(str, command))
    print("$", shlex.join(words), flush=True)
    subprocess.run(words, cwd=folder, check=True)


def labels_in(file: str) -> dict[str, object]:
    results = map(json.loads, Path(file).read_bytes().splitlines())
    return {result["text"]: (result["concerns"], result["models"]) for result in results}


def use() -> None:
    """Runs in the new environment, in a folder that holds only the posts."""
    vaxlabel = Path(sys.executable).with_name("vaxlabel")
    for output in ("direct.jsonl", "direct.xlsx", "direct.parquet"):
        run(vaxlabel, "label", POSTS, "-o", output)
    run(vaxlabel, "report", "direct.parquet", "-o", "report.html")
    expected = labels_in("direct.jsonl")
    assert len(expected) == len(Path(POSTS).read_bytes().splitlines())

    up = [vaxlabel, "up", "--dir", "data", "--redis-port", "0", "--http-port", "0"]
    with subprocess.Popen(up, stdout=subprocess.PIPE, text=True) as stack:
        try:
            ready = re.match(r"Ready.*HTTP: (\S+)", stack.stdout.readline())
            assert ready, "`vaxlabel up` did not start"
            run(vaxlabel, "push", "--wait", POSTS)
            run(vaxlabel, "export", "-o", "streamed.jsonl")
            assert labels_in("streamed.jsonl") == expected
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(ready[1], b'{"text": "I will never take this rushed vaccine."}') as reply:
                assert json.load(reply)["stance"] == "anti"
        finally:
            stack.terminate()
    assert stack.returncode == 0, "`vaxlabel up` did not stop cleanly"


def check(source: object, folder: Path, wrapper: list[str]) -> None:
    venv.create(folder / "env", with_pip=True)
    python, work = folder / "env" / "bin" / "python", folder / "work"
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", source)
    run(python, "-m", "pip", "check")
    work.mkdir()
    shutil.copy(ROOT / "examples" / POSTS, work)
    run(*wrapper, python, "-I", __file__, "--use", folder=work)
    shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wrap", default="", help="a command to use the installs under, such as a sandbox")
    parser.add_argument("--use", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.use:
        use()
        return
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name in [name for name in os.environ if name.startswith(("VAXLABEL_", "RAY_", "PYTHONPATH"))]:
            del os.environ[name]
        # An empty cache, so that converting the models is checked too.
        os.environ.update(VAXLABEL_CACHE_DIR=f"{scratch}/cache", VAXLABEL_STATE_DIR=f"{scratch}/state")
        os.environ["PATH"] += f"{os.pathsep}{sys.prefix}/redis/bin"  # where `make` may have put Redis
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", scratch, ROOT)
        [wheel] = scratch.glob("*.whl")
        check(wheel, scratch / "wheel", shlex.split(options.wrap))
        check(f"git+{ROOT.as_uri()}", scratch / "git", shlex.split(options.wrap))
    print("Both installs work.")


if __name__ == "__main__":
    main()
