"""The manual's example benchmark, really installed."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from rowhop.suites import registry

SOURCE = Path(__file__).parents[2] / "docs" / "example-benchmark"
NAME = "likes"


def install(folder):
    """Into `folder/site`, from a copy, since a build may write beside its source."""
    copy, site = shutil.copytree(SOURCE, folder / "source"), folder / "site"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--quiet"]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install", *options]
    done = subprocess.run([*pip, "--target", site, copy], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return site


@contextmanager
def on_the_path(site):
    """What is installed there is registered, in this process and in those that it starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site), prepend=":")
        _forget_the_registry()
        try:
            yield
        finally:
            _forget_the_registry()


def _forget_the_registry():
    registry._entries.cache_clear()
    registry.find.cache_clear()
