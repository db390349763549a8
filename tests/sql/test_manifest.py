"""A stored manifest that is older, newer or damaged."""

import subprocess
import sys
from dataclasses import replace

import pytest

from rowhop_core import database
from rowhop_core.errors import ServerError
from rowhop_loader import manifest
from rowhop_loader.linkbench.graph import GraphSpec

STORED = manifest.Manifest("plain", "today", {"a": [1]}, {"persons": 2}, {}, {}, {}, runs=3)


def read_after(db, change):
    with database.connect(db.dsn) as conn:
        conn.execute("CREATE SCHEMA mine")
        manifest.create(conn, "mine", STORED)
        conn.execute(f"UPDATE mine.manifest SET document = {change}")
        return manifest.require(conn, "mine")


def test_one_that_lacks_a_newer_field_opens(db):
    assert read_after(db, "document - 'runs' - 'resetting'") == replace(STORED, runs=0)


def test_one_with_an_unknown_field_opens(db):
    assert read_after(db, """document || '{"later": 1}'""") == STORED


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ("document - 'layout'", "layout"),
        ("""document || '{"rows": {"persons": "many"}}'""", "rows.persons"),
        ("""document || '{"format_version": null}'""", "format_version"),
        ("'[]'", "the document"),
    ],
)
def test_a_damaged_one_is_refused(db, change, place):
    with pytest.raises(ServerError, match=rf"mine.manifest is damaged \({place}: .*load again"):
        read_after(db, change)


def test_a_damaged_recipe_is_refused():
    with pytest.raises(ServerError, match=r"linkbench.manifest is damaged \(recipe.nodes: "):
        GraphSpec.from_json({"nodes": "many"})


def test_a_newer_format_asks_for_an_upgrade(db):
    with pytest.raises(ServerError, match="Upgrade rowhop"):
        read_after(db, """'{"format_version": 2}'""")


def test_importing_it_does_not_import_pydantic():
    program = "import sys, rowhop_loader.manifest; sys.exit('pydantic' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
