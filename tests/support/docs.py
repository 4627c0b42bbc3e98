"""Runs a page's examples, and compares their output with what the page shows."""

import json
import re
import subprocess
from itertools import groupby
from operator import itemgetter

import pytest

from tests.support.servers import ROOT


def examples(page):
    """Each block's language and code."""
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)


def _joined(blocks):
    """A block of Python goes on from one just before it."""
    for language, run in groupby(blocks, itemgetter(0)):
        codes = [code for _, code in run]
        yield from ((language, c) for c in (["\n".join(codes)] if language == "python" else codes))


def run_examples(page, server, env):
    """In the server's folder, with the `python` and `slopewise` that are on the PATH of `env`."""
    (server.folder / "examples").symlink_to(ROOT / "examples")
    there = {"cwd": server.folder, "env": env}
    for language, code in _joined(examples(page)):
        if language == "python":
            program = code.replace("http://localhost:8000", server.url)
            subprocess.run(["python", "-c", program], check=True, **there)
        elif language == "sh":
            for command in re.split(r"\n(?=\w)", code.replace("localhost:8000", server.url)):
                # An error is in order only where the docs go on to show it.
                expects_error = '"status"' in page.read_text().split(code)[1][:30]
                command = re.sub("^curl", "curl -sS" + "f" * (not expects_error), command)
                output = subprocess.check_output(command, shell=True, **there)
        elif language == "json":
            assert shows(json.loads(code), json.loads(output)), (code, output)


def shows(documented, actual):
    """The docs leave keys out, and round numbers to three digits or more."""
    if isinstance(documented, dict):
        return all(shows(value, actual[key]) for key, value in documented.items())
    if isinstance(documented, list):
        return len(documented) == len(actual) and all(map(shows, documented, actual, strict=True))
    is_number = type(documented) in (int, float)
    return actual == (pytest.approx(documented, rel=3e-3) if is_number else documented)
