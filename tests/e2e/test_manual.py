"""The README's commands, and the manual's examples and links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support import in_process
from tests.support.database import COMMAND, environment
from tests.support.graph import Graph

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
SMALLER = {
    "--scale 1 ": "--scale 0.01 ",
    "--duration 60": "--duration 0.3",
    "ab linkbench": "ab linkbench --both load.nodes=300 --both load.max-degree=20",
    "make bench": "make bench ARGS='--scale 0.01 --nodes 300 -T 0.2'",
    "make linkbench-load linkbench-run": (
        "make linkbench-load ARGS='--nodes 300 --max-degree 20'\nmake linkbench-run ARGS='-T 0.2'"
    ),
    "make test": "make test ARGS='--numprocesses 0 tests/unit/test_archive.py'",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def shrunk(script, smaller):
    for usual, small in smaller.items():
        assert usual in script
        script = script.replace(usual, small)
    return script


def test_the_commands_of_the_readme_run_at_a_smaller_size(tmp_path):
    if Path(sys.prefix) != ROOT / ".venv":
        pytest.skip("the README's commands use the checkout's own .venv")
    for name in (".venv", "Makefile", "configs", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name in ("pyproject.toml", "requirements.lock"):  # Old, so that make installs nothing.
        os.utime(shutil.copy(ROOT / name, tmp_path), (0, 0))
    clone, script = "".join(blocks(ROOT / "README.md", "sh")).split("\n", 1)
    assert clone.startswith("git clone")
    script = shrunk(script, SMALLER)
    env = environment(ROWHOP_HOME=tmp_path / "home", ARGS="", MAKEFLAGS="", PYTEST_ADDOPTS="")
    stop = f"trap {shlex.quote(shlex.quote(sys.executable) + ' -m rowhop server stop')} EXIT\n"
    done = subprocess.run(
        ["bash", "-ec", stop + script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(list(tmp_path.glob("results/**/run.json"))) == 6
    assert len(list(tmp_path.glob("results/*/report.md"))) == 1


def test_the_commands_of_the_tutorial_run_at_a_smaller_size(db):
    script = "".join(blocks(DOCS / "tutorial.md", "sh"))
    smaller = {
        "50000": "300 --max-degree 20 --layout plain",
        "--duration 10": "--requests 50",
        "1 2 3": "1",
    }
    script = shrunk(script, smaller | {"--duration 5": "--requests 50"})
    define = f'rowhop() {{ {shlex.join(COMMAND)} "$@"; }}\n'
    env = environment(ROWHOP_HOME=db.folder / "home", ROWHOP_DSN=db.dsn)
    done = subprocess.run(
        ["bash", "-ec", define + script], cwd=db.folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("LinkBench run complete") == 3
    assert "eight (1 run) against the baseline one (1 run)" in done.stdout


def test_the_python_page_runs_at_a_smaller_size(db, monkeypatch, capsys):
    [program] = blocks(DOCS / "python.md", "python")
    smaller = {"50_000": "300, max_degree=20, layout='plain'", "range(3)": "range(1)"}
    in_process.use(db, monkeypatch)
    exec(shrunk(program, smaller | {"duration=5": "requests=200"}), {})
    assert "clients: 1 -> 8" in capsys.readouterr().out


def test_the_recipe_quotes_the_example_benchmark():
    def lines(text):
        return "\n".join(line.strip() for line in text.splitlines())

    files = [*DOCS.glob("example-benchmark/*.toml"), *DOCS.glob("example-benchmark/*/*.py")]
    source = lines("".join(path.read_text() for path in files))
    quoted = blocks(DOCS / "writing-a-benchmark.md", "(?:python|toml)")
    assert quoted
    assert [block for block in quoted if lines(block) not in source] == []


def psql(db, block):
    command = ["psql", "-X", "-At", "-v", "ON_ERROR_STOP=1", db.dsn]
    return subprocess.check_output(command, input=block, text=True)


@pytest.mark.parametrize("data", ["generated", "sf0.1"])
def test_the_examples_of_the_sql_page_work_on_real_data(db, synthetic, shared, data):
    db.load(synthetic if data == "generated" else shared(data), layout="plain")
    before = db.value("SELECT count(*) FROM snb.knows")
    [block] = blocks(DOCS / "sql.md", "sql")
    assert "|2012-10-01 12:00:00+00" in psql(db, f"SET timezone = 'UTC';\n{block}")
    assert db.value("SELECT count(*) FROM snb.knows") == before
    [(person, friends)] = db.sql("SELECT person_id, count(*) FROM snb.knows GROUP BY 1 LIMIT 1")
    programs = blocks(DOCS / "sql.md", "python")
    assert programs
    for block in programs:
        exec(block, names := {"DSN": db.dsn, "PERSON": person})
        assert len(names["friends"]) == friends


def test_the_sql_of_the_other_pages_runs(db):
    db.load_graph(Graph().persons(933, 4139))
    db.load_linkbench()
    statements = [b for page in PAGES if page.name != "sql.md" for b in blocks(page, "sql")]
    assert statements
    assert all(psql(db, block) for block in statements)


def test_the_map_of_the_code_has_every_folder_in_the_enforced_order():
    rows = re.findall(
        r"^\| (`(?:driver|loader)/[^|]*)\|", (DOCS / "development.md").read_text(), re.M
    )
    mapped = [re.findall("`(.*?)`", row) for row in rows]
    packages = [*ROOT.glob("loader/*/__init__.py"), *ROOT.glob("driver/rowhop/*/__init__.py")]
    places = {*(path.parent for path in packages), *ROOT.glob("driver/rowhop/[!_]*.py")}
    assert {ROOT / path for row in mapped for path in row} == places
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    [layers] = [one["layers"] for one in contracts["contracts"] if one["type"] == "layers"]
    modules = [[".".join(Path(path).with_suffix("").parts[1:]) for path in row] for row in mapped]
    assert [" | ".join(row) for row in modules] == layers


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
