"""`rowhop snb validate`, on files whose answers come from the naive model."""

import os

import pytest

from rowhop.suites.snb.operations import OPERATIONS
from tests.support.graph import Growth, day, write_lines
from tests.support.model import Model
from tests.support.validation import line_for


@pytest.fixture
def lines(db):
    growth = Growth(seed=21)
    loaded = growth.grow([day(n // 20) for n in range(1500)], persons=40)
    db.load_graph(loaded)
    added = growth.grow([day(80)] * 400)
    model = Model(loaded, added)
    reads = [(n, growth.read_arguments(n, 99)) for n in OPERATIONS if "INS" not in n]
    return [line_for(name, arguments, []) for name, arguments in added.inserts] + [
        line_for(name, arguments, model.answer(name, arguments)) for name, arguments in reads
    ]


def test_a_right_file_passes_twice_and_says_what_it_lacks(db, lines, tmp_path):
    path = write_lines(tmp_path / "v.csv", [line for line in lines if "personIdQ9" not in line])
    assert "does not check: IC9." in db.rowhop("snb", "validate", path).stdout
    again = db.rowhop("snb", "validate", path)
    assert "Resetting it first" in again.stderr
    assert f"passed: {len(lines) - 1} checked, 0 mismatches" in again.stdout


def test_each_mismatch_gives_line_operation_and_field(db, lines, tmp_path):
    [at] = [n for n, line in enumerate(lines) if "personIdSQ1" in line]
    lines[at] = lines[at].replace("Opera", "Lynx")
    path = write_lines(tmp_path / "v.csv", [*lines, lines[0]])
    printed = db.rowhop("snb", "validate", path, status=1).stdout.splitlines()
    assert printed[0] == f'line {at + 1}: IS1: row 1, browserUsed: expected "Lynx", got "Opera"'
    assert printed[1].startswith(f"line {len(lines) + 1}: INS")
    assert "23505" in printed[1]
    result = db.json("snb", "validate", path, status=1)
    assert (result["checked"], result["mismatches"]) == (len(lines) + 1, 2)


def test_a_wrong_routine_is_caught(db, lines, tmp_path):
    db.prepend("is3_friends", "start_person_id := -5;")
    result = db.json("snb", "validate", write_lines(tmp_path / "v.csv", lines), status=1)
    assert [m["operation"] for m in result["first_mismatches"]] == ["IS3"]


def test_a_mismatch_is_printed_while_a_long_file_is_still_being_replayed(db, lines, tmp_path):
    db.prepend("is7_replies", "PERFORM pg_sleep(600);")
    wrong = '{"personIdSQ3":-5}|[{"personId":1}]'
    path = write_lines(tmp_path / "v.csv", [wrong, *lines, *lines[-1:] * 150_000])
    with db.spawn("snb", "validate", path) as process:
        assert process.stdout.readline().startswith("line 1: IS3: number of rows")
        assert process.poll() is None
        process.terminate()
        assert process.wait(60) == 130


def test_an_empty_file_proves_nothing(db, tmp_path):
    path = write_lines(tmp_path / "v.csv", [""])
    assert "is empty" in db.rowhop("snb", "validate", path, status=2).stderr


def test_a_pipe_is_checked_to_its_last_line(db, lines, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with db.spawn("snb", "validate", tmp_path / "pipe") as process:
        write_lines(tmp_path / "pipe", [*lines, '{"personIdSQ3":-5}|[{"personId":1}]'])
        assert f"{len(lines) + 1} checked, 1 mismatch." in process.communicate(timeout=60)[0]
