"""Reading a folder of SQL, and cutting its files into statements."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowhop.suites.snb.choice import choose, folder_of
from rowhop_core.errors import InputError
from rowhop_loader.sql_files import SqlFile

STATEMENTS = [
    "SELECT ';', \"a;b\", E'\\';'",
    'SELECT 1 AS "end", 2 AS "("',
    "SELECT $x$ ; $$ $x$ /* ; /* ; */ ; */ + 1",
    "CREATE RULE r AS ON INSERT TO t DO (SELECT 1;\nSELECT 2)",
    "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC\nSELECT CASE WHEN true THEN 1 END;\nEND",
    "SELECT CASE WHEN true THEN 1 END -- ;\nFROM t",
]
BETWEEN = [";", ";\n", " ;;\n\n", "; -- it's; over\n", "\n;/* ' */"]


@given(st.lists(st.tuples(st.sampled_from(STATEMENTS), st.sampled_from(BETWEEN)), max_size=8))
def test_statements_come_back_whole_with_their_lines(pieces):
    text, expected = "", []
    for statement, between in pieces:
        expected.append((text.count("\n") + 1, statement))
        text += statement + between
    assert [(part.line, part.text) for part in SqlFile(Path(), text).parts] == expected


@pytest.fixture
def mine(tmp_path):
    return shutil.copytree(folder_of("textbook"), tmp_path / "mine")


def test_files_as_windows_saves_them_are_the_same_files(mine):
    clean = choose(str(mine))
    for path in mine.rglob("*.*"):
        path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    (mine / "queries" / "._ic1.sql").write_bytes(b"\0\5")
    (mine / "queries" / "ic1_friends_by_name.sql~").write_text("an editor's copy")
    saved = choose(str(mine))
    assert (saved.folder_used, saved.own_checksums) == (clean.folder_used, clean.own_checksums)


@pytest.mark.parametrize(
    ("name", "text", "refusal"),
    [
        ("queries/IC2.sql", "SELECT 1", "are both IC2"),
        ("queries/ic15.sql", "\nSELECT 1", r"ic15.sql, line 2: this file is named after no"),
        ("queries/is4_message.sql", "-- Later.", "holds no SQL"),
        ("queries/is4_message.sql", "SELECT 1;\nSELECT 2;", "line 2: an operation is one"),
        ("queries/is4_message.sql", "CREATE INDEX ON t (a)", "belong in load/"),
        ("queries/is4_message.sql", "CREATE FUNCTION f() RETURN 1", "no routine is named after"),
        ("queries/h.sql", "CREATE OR REPLACE FUNCTION snb.h() RETURN 1", "snb, which is not yours"),
        ("load/9.sql", "SELECT 1;\n\\timing on", "line 2: psql's backslash"),
        ("load/9_index.sql.txt", "SELECT 1", "would never run"),
        ("load/more/index.sql", "SELECT 1", "would never run"),
        ("implementation.toml", "[settings]\nextensions = []", "Move it to the top"),
        ("indexes.sql", "SELECT 1", "would never run"),
        ("reset.sql", "", "no SQL in reset.sql"),
        ("implementation.toml", 'extension = ["a"]', "Did you mean 'extensions'"),
        ("implementation.toml", 'extensions = "a"', "expected a list of names"),
        ("implementation.toml", 'lacks.IC15 = "a"', "'lacks.IC15': there is no such"),
        ("implementation.toml", "settings.statement_timeout = 0", "Use --isolation or --timeout"),
        ("implementation.toml", 'on_connect = "SELECT 1; SELECT 2"', "expected one statement"),
    ],
)
def test_a_fault_in_the_folder_needs_no_server_to_be_found(mine, name, text, refusal):
    (mine / name).parent.mkdir(exist_ok=True)
    (mine / name).write_text(text)
    with pytest.raises(InputError, match=refusal):
        choose(str(mine))


def test_a_wrong_name_or_folder_gets_a_remedy(tmp_path):
    with pytest.raises(InputError, match="Did you mean textbook"):
        choose("texbook")
    with pytest.raises(InputError, match="rowhop implementation new"):
        choose(str(tmp_path))


def test_a_folder_with_a_shipped_name_is_never_passed_over(mine, monkeypatch):
    monkeypatch.chdir(mine.parent)
    copy = mine.rename("textbook")
    assert choose("./textbook").folder_used == choose("textbook").folder_used
    (copy / "load" / "10_index.sql").write_text("CREATE INDEX ON person (gender)")
    with pytest.raises(InputError, match="name of a shipped implementation"):
        choose("textbook")
    assert list(choose(str(copy.rename("mine"))).texts)[1].startswith("load/1_")
