"""The README's commands, and the manual's examples and links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.database import environment
from tests.support.graph import Graph

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SMALLER = {
    "--scale 1 ": "--scale 0.01 ",
    "--duration 60": "--duration 0.3",
    "make bench": "make bench ARGS='--scale 0.01 --nodes 300 -T 0.2'",
    "make linkbench-load linkbench-run": (
        "make linkbench-load ARGS='--nodes 300 --max-degree 20'\nmake linkbench-run ARGS='-T 0.2'"
    ),
    "make test": "make test ARGS='--numprocesses 0 tests/unit/test_archive.py'",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_commands_of_the_readme_run_at_a_smaller_size(tmp_path):
    if Path(sys.prefix) != ROOT / ".venv":
        pytest.skip("the README's commands use the checkout's own .venv")
    for name in (".venv", "Makefile", "configs", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name in ("pyproject.toml", "requirements.lock"):  # Old, so that make installs nothing.
        os.utime(shutil.copy(ROOT / name, tmp_path), (0, 0))
    clone, script = "".join(blocks(ROOT / "README.md", "sh")).split("\n", 1)
    assert clone.startswith("git clone")
    for usual, small in SMALLER.items():
        assert usual in script
        script = script.replace(usual, small)
    env = environment(ROWHOP_HOME=tmp_path / "home", ARGS="", MAKEFLAGS="", PYTEST_ADDOPTS="")
    stop = f"trap {shlex.quote(shlex.quote(sys.executable) + ' -m rowhop server stop')} EXIT\n"
    done = subprocess.run(
        ["bash", "-ec", stop + script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(tmp_path.glob("results/**/run.json"))) == 4
    assert len(list(tmp_path.glob("results/*/report.md"))) == 1


def test_the_sql_and_python_examples_run(db):
    db.load_graph(Graph().persons(933, 4139))
    db.load_linkbench()
    statements = [block for page in PAGES for block in blocks(page, "sql")]
    for block in statements:
        psql = ["psql", "-X", "-v", "ON_ERROR_STOP=1", db.dsn]
        subprocess.run(psql, input=block, text=True, check=True, stdout=subprocess.DEVNULL)
    programs = [block for page in PAGES for block in blocks(page, "python")]
    assert (len(statements), len(programs)) == (3, 2)
    for block in programs:
        exec(block, names := {"DSN": db.dsn})
        [(friend, *_, since)] = names["friends"]
        assert (friend, since) == (4139, datetime(2012, 10, 1, 12, tzinfo=UTC))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
