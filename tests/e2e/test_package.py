"""The wheel, built from the source distribution, works outside the checkout."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.database import environment


def test_the_wheel_starts_a_server_loads_and_runs(tmp_path, network_files):
    root = Path(__file__).parents[2]
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, root]
    subprocess.run(build, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as files:
        files.extractall(tmp_path / "site")
    env = environment(PYTHONPATH=tmp_path / "site", ROWHOP_HOME=tmp_path / "home")

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    places = python("-c", "import rowhop, rowhop_loader as l; print(rowhop.__file__, l.__file__)")
    assert places.count(str(tmp_path / "site")) == 2
    try:
        python("-m", "rowhop", "snb", "load", network_files)
        printed = python("-m", "rowhop", "snb", "run", "--config", "snb-quick", "-T", 0.5, "--json")
        assert json.loads(printed)["status"] == "complete"
        printed = python("-m", "rowhop", "demo", "--scale", 0.01, "--nodes", 100, "-T", 0.2)
        assert "Demo complete" in printed
    finally:
        python("-m", "rowhop", "server", "stop")
