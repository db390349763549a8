"""Real Datagen output, against answers made by other implementations."""

import shutil

import pytest

from rowhop_core.errors import InputError
from rowhop_loader.snb import tables


@pytest.mark.parametrize(
    ("name", "layout", "lines"),
    [("sample", "partitioned", 1998), ("sample", "plain", 1998), ("sf0.1", "partitioned", 2998)],
)
def test_it_loads_validates_and_runs(db, shared, shared_archive, name, layout, lines):
    db.rowhop("snb", "load", shared_archive(name), "--layout", layout)
    result = db.json("snb", "validate", shared("validation") / f"{name}.csv")
    assert (result["checked"], result["mismatches"], result["lacking"]) == (lines, 0, [])
    run = db.json("snb", "run", "--operations", 6000)
    assert (run["status"], run["failed"]) == ("complete", 0)
    assert run["snb"]["short_reads_per_complex_read"] == pytest.approx(8.79, rel=0.1)
    assert db.json("check", "consistency")["passed"]
    assert db.json("snb", "run", "--only", "IC13,IS4", "-T", 0.2)["status"] == "complete"


def test_all_six_layouts_give_the_same_tables_and_answers(new_database, shared):
    contents, kinds = [], set()
    for folder in sorted(shared("layouts").iterdir()):
        db = new_database()
        source = db.load(folder).manifest.source
        kinds.add(kind := f"{source['serializer']}-{source['date_formatter']}")
        assert kind == folder.name
        contents.append(
            {t: db.sql(f"SELECT t::text FROM snb.{t} AS t ORDER BY 1") for t in tables.ALL}
        )
        result = db.json("snb", "validate", shared("validation") / "layouts.csv")
        assert (result["checked"], result["mismatches"]) == (437, 0)
        assert "INS1" in result["lacking"]
    assert len(kinds) == 6
    assert all(content == contents[0] for content in contents)
    assert len(contents[0]["message"]) > 1000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: lines[:1] + lines[2:], r"post_0_0\.csv, line \d+: post \d+ has no row in"),
        (
            lambda lines: lines + lines[1:2],
            r"post_hasCreator_person_0_0\.csv, line \d+: .* already",
        ),
    ],
)
def test_a_missing_or_second_edge_is_named(db, shared, tmp_path, change, cause):
    for file in (shared("layouts") / "CsvBasic-StringDateFormatter").rglob("*_0_0.csv"):
        lines = file.read_bytes().splitlines(keepends=True)
        changed = change(lines) if file.name == "post_hasCreator_person_0_0.csv" else lines
        (tmp_path / file.name).write_bytes(b"".join(changed))
    with pytest.raises(InputError, match=cause):
        db.load(tmp_path)


@pytest.mark.parametrize(("loaded", "foreign"), [("sample", "sf0.1"), ("sf0.1", "sample")])
def test_inputs_of_another_data_set_are_named(db, shared, loaded, foreign):
    db.load(shared(loaded))
    done = db.rowhop("snb", "validate", shared("validation") / f"{foreign}.csv", status=2)
    assert f"{foreign}.csv does not fit the loaded data" in done.stderr
    for flag, what in [("--updates", "update streams"), ("--parameters", "parameters")]:
        done = db.rowhop("snb", "run", "-T", 1, flag, shared(foreign), status=2)
        assert f"The {what} do not fit the loaded data. {shared(foreign)}" in done.stderr


def test_a_second_parent_that_makes_a_circle_ends_the_load(db, shared, tmp_path):
    copy = shutil.copytree(shared("layouts") / "CsvBasic-StringDateFormatter", tmp_path / "copy")
    [path, *_] = copy.rglob("comment_replyOf_comment_*.csv")
    reply = path.read_text().splitlines()[1].partition("|")[0]
    path.write_text(f"{path.read_text()}{reply}|{reply}\n")
    assert f"{reply} is already in" in db.rowhop("snb", "load", copy, status=2).stderr
