"""The last release of aspx as a baseline. It comes from the checkout's history."""

import atexit
import importlib
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import Case, Series, Work

CHECKOUT = Path(__file__).resolve().parents[1]
LAST_RELEASE = "f9acbbb"


def _use_last_release() -> None:
    """Let the last release take today's place in this process, for whatever imports aspx from now on."""
    copy = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, copy)
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", LAST_RELEASE, "aspx", "encodings"])
    subprocess.run(["tar", "-x", "-C", copy], input=archive, check=True)
    for name in [name for name in sys.modules if name.partition(".")[0] == "aspx"]:
        del sys.modules[name]
    sys.path.insert(0, copy)


def against_last_release(name: str, setup: partial[Any]) -> Case:
    """Make a case in which the last release does the same work."""
    return Case(name, setup, partial(_at_last_release, setup), f"aspx at {LAST_RELEASE}")


def _at_last_release(setup: partial[Any]) -> Work | Series:
    _use_last_release()
    for name in [name for name in sys.modules if name.startswith("benchmarks")]:
        if name != Case.__module__:
            del sys.modules[name]
    again = getattr(importlib.import_module(setup.func.__module__), setup.func.__name__)
    work: Work | Series = again(*setup.args)
    return work
