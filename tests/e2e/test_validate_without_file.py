"""`rowhop snb validate` on cases that it makes itself."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import rowhop
from rowhop.runner import calls
from rowhop.suites.snb.checks import answers, validation_file
from rowhop.suites.snb.choice import choose
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core import database
from tests.conftest import dropped_afterwards
from tests.support import in_process
from tests.support.graph import Graph
from tests.support.implementations import MINE, edit, file_of
from tests.support.in_process import as_json, command

SLIPS = {
    r"<=": "<",
    r">=": ">",
    r" < ": " <= ",
    r" > (?!0)": " >= ",
    r" DESC": "",
    r"(?<=LIMIT )[12]0": r"\g<0> + 1",
    r"(?<=LIMIT )[12]0\b": r"\g<0> - 1",
    r"LEFT JOIN": "JOIN",
    r"floor": "ceil",
    r"(?m)AND \S+ <> \S+$": "",
    r"(?m)(ORDER BY .*), \S+( DESC)?\nLIMIT": r"\1 LIMIT",
}


@pytest.fixture(scope="module")
def template(new_database, synthetic):
    db = new_database()
    db.load(synthetic, layout="plain")
    command("implementation", "new", db.folder / "mine")
    rowhop.load("snb", path=synthetic, implementation=db.folder / "mine", dsn=db.dsn)
    return db


@pytest.fixture
def both(server, new_database, template, monkeypatch):
    with dropped_afterwards(server, new_database(f"TEMPLATE {template.name}")) as db:
        shutil.copytree(template.folder / "mine", db.folder / "mine")
        in_process.use(db, monkeypatch)
        yield db


def slips_of(sql):
    code = re.sub(r"--.*", "", sql)
    if re.search(r"ORDER BY [^()]*$", code) and "LIMIT" not in code:
        yield f"{code} LIMIT 25"
    for pattern, new in SLIPS.items():
        for match in re.finditer(pattern, code):
            yield code[: match.start()] + match.expand(new) + code[match.end() :]


def test_the_saved_cases_replay_and_catch_every_slip_in_a_bound_an_order_or_a_limit(both):
    made = as_json("snb", "validate", "--create", "cases.csv", *MINE)
    assert (made["mismatches"], made["lacking"], made["answered_by"]) == (0, [], "tuned")
    assert both.value("SELECT count(*) FROM snb.person WHERE NOT bulk_loaded") == 0
    not_vacuumed = (
        "relnamespace = 'snb'::regnamespace AND relname = 'added_message' AND relpages > 0"
    )
    assert both.sql(f"SELECT relname FROM pg_class WHERE {not_vacuumed}") == []
    lines = Path("cases.csv").read_text().splitlines()
    assert {line.count("|") for line in lines} == {1}  # The official reader cuts at every one.
    assert len(lines) == made["checked"] == as_json("snb", "validate", "cases.csv")["checked"]
    picked = as_json("snb", "validate", "cases.csv", "--only", "IC2,IS7", *MINE)
    assert picked["operations"] == {name: made["operations"][name] for name in ("IC2", "IS7")}
    with pytest.raises(rowhop.RowhopError, match=r"cases\.csv exists"):
        command("snb", "validate", "--create", "cases.csv")

    command("snb", "reset", *MINE)
    mine = choose("mine")
    unnoticed = {name: list(slips_of(one.sql)) for name, one in mine.statements.items()}
    unnoticed |= {name: [] for name in OPERATIONS if "INS" in name}
    assert sum(map(len, unnoticed.values())) > 70
    with database.connect(both.dsn) as conn:
        mine.set_up(conn)
        conn.execute("SET statement_timeout = '2min'")  # A slip may keep a search from ending.
        for case in validation_file.cases(Path("cases.csv")):
            statement = mine.statements[case.operation.name]
            if not statement.read_only:
                calls.execute(conn, statement, case.arguments)
            for sql in list(unnoticed[statement.operation]):
                rows = calls.execute(conn, replace(statement, sql=sql), case.arguments).fetchall()
                if answers.first_difference(case.operation, case.expected, rows, exact=True):
                    unnoticed[statement.operation].remove(sql)
    assert {name: slips for name, slips in unnoticed.items() if slips} == {}


def test_a_wrong_order_and_a_wrong_bound_are_named_by_operation_and_field(both):
    edit("is3", "DESC", "")
    edit("ic2", "<= $2", "< $2")
    status, printed = command("snb", "validate", "--only", "IC2,IS3,IC8", *MINE)
    assert status == 1
    assert re.search(r"(?m)^IS3\(\d+\): row 1, personId: expected \d+, got \d+$", printed)
    assert re.search(r"(?m)^IC2\(\d+, 20.*\): row 1, \w+: expected", printed)
    assert re.search(r"Wrong: IC2 \d+ of \d+, IS3 \d+ of \d+\.", printed)
    run = rowhop.run("snb", only="IC2,IC8,IC9", operations=10, implementation="mine")
    assert any("The SQL of IC2, IC9 has not been validated" in text for text in run.warnings)


@pytest.mark.parametrize(
    ("insert", "old", "new", "read"),
    [
        ("INS1", "unnest(tag_ids)", "unnest(tag_ids) WHERE false", "IC10"),
        ("INS3", "VALUES ($1, $2, $3)", "SELECT $1, $2, $3 WHERE false", "IC7"),
    ],
)
def test_a_lost_write_is_named_with_the_read_that_shows_it(both, insert, old, new, read):
    edit(insert.lower(), old, new)
    Path("mine/written.sql").unlink()
    result = as_json("snb", "validate", "--only", insert, *MINE, status=1)
    assert result["first_mismatches"][0]["operation"] == read
    assert insert in result["suspected_inserts"]
    assert insert not in both.value("SELECT document ->> 'validated' FROM snb_mine.manifest")


def test_what_no_read_returns_is_looked_up_and_what_nothing_shows_does_not_pass(both):
    edit("ins4", "unnest($5)", "unnest($5[:0])")
    Path("mine/implementation.toml").write_text('lacks.IC7 = "Later."')
    status, printed = command("snb", "validate", "--only", "INS2,INS4", *MINE)
    assert status == 1
    assert re.search(r'INS4\(.*written.sql: expected "whole", got "incomplete"', printed)
    assert "No read showed INS2" in printed
    assert "INS" not in both.value("SELECT document ->> 'validated' FROM snb_mine.manifest")


def test_a_read_that_never_ends_costs_one_timeout(both):
    file_of("is5").write_text("SELECT 1, 'a', 'b' FROM pg_sleep(600)")
    result = as_json("snb", "validate", "--only", "IS5", "--timeout", 2, *MINE, status=1)
    assert result["operations"]["IS5"] == {"checked": 1, "mismatches": 1}


def test_tuned_is_held_to_textbook_so_that_a_changed_routine_shows(both):
    both.prepend("is3_friends", "start_person_id := -5;")
    result = as_json("snb", "validate", "--only", "IS1,IS3", status=1)
    assert result["answered_by"] == "textbook"
    assert {one["operation"] for one in result["first_mismatches"]} == {"IS3"}
    # Nor is the changed routine any longer a source of answers.
    assert as_json("snb", "validate", "--only", "IS3", *MINE)["mismatches"] == 0


def test_queries_are_held_to_the_routines_that_they_replace(both):
    Path("own").mkdir()
    Path("own/IS5.sql").write_text(
        "SELECT p.id, p.last_name, p.first_name FROM snb.message AS m"
        " JOIN snb.person AS p ON p.id = m.creator_id WHERE m.id = $1"
    )
    result = as_json("snb", "validate", "--only", "IS5", "--queries", "own", status=1)
    assert {one["field"] for one in result["first_mismatches"]} == {"firstName"}
    assert both.value("SELECT to_regnamespace('snb_answers')") is None


def test_data_of_two_persons_will_do_but_not_once_its_files_are_gone(db, monkeypatch):
    in_process.use(db, monkeypatch)
    db.load_graph(Graph().persons(1, 2), layout="plain")
    assert as_json("snb", "validate")["lacking"] == []
    db.sql("DROP SCHEMA snb_answers CASCADE")
    shutil.rmtree(db.folder / "graph")
    with pytest.raises(rowhop.RowhopError, match="graph, which is gone"):
        command("snb", "validate")
