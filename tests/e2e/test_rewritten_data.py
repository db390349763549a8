"""Data that an older Datagen wrote, or that somebody converted, gives the same database."""

import bz2
import csv
import io
import lzma
import re
import shutil
from datetime import timedelta

import pytest
import zstandard

from tests.support.graph import START, Growth, write_lines


@pytest.fixture(scope="module")
def clean(new_database, tmp_path_factory):
    graph = Growth(seed=5).grow([START + timedelta(hours=9 * n) for n in range(600)], persons=20)
    folder = graph.write(tmp_path_factory.mktemp("clean"))
    return folder, new_database().load(folder).manifest


@pytest.fixture
def copy(clean, tmp_path):
    return shutil.copytree(clean[0], tmp_path / "copy")


def rows_of(file):
    return [line.split("|") for line in file.read_text().removesuffix("\n").split("\n")]


def save(file, rows):
    write_lines(file, ["|".join(row) for row in rows])


def for_neo4j(file):
    header, *rows = rows_of(file)
    if "type" in header:
        for row in rows:
            row[header.index("type")] = f"Thing;{row[header.index('type')].title()}"
    if header[0] == "id":
        names = {"id": ":ID(Some)", "type": ":LABEL", "language": "speaks:STRING[]"}
        header = [names.get(name, f"{name}:STRING") for name in header]
    elif header[1].endswith(".id"):
        header[:2] = f":START_ID({header[0][:-3]})", f":END_ID({header[1][:-3]})"
    time = re.compile(r"^(\d{4})-(\d\d)-(\d\d)(?:T(\d\d):(\d\d):(\d\d)\.(\d+)\+0000)?$")
    digits = [[time.sub(lambda m: "".join(m.groups("")), value) for value in row] for row in rows]
    save(file, [header, *digits])


def quoted(file):
    rows = rows_of(file)
    with file.open("w", newline="") as out:
        csv.writer(out, delimiter="|", quoting=csv.QUOTE_ALL).writerows(rows)


def renamed(file):
    file.with_name("notes.e.txt").touch()
    file.rename(file.with_name(file.name.replace("_0_0", "").title()))


def packed(file):
    ways = {".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstandard.compress}
    suffix = list(ways)[len(file.name) % 3]
    file.with_name(file.name + suffix).write_bytes(ways[suffix](file.read_bytes()))
    file.unlink()


def friends_both_ways(file):
    if "knows" in file.name:
        header, *rows = rows_of(file)
        save(file, [header, *([b, a, at] for a, b, at in rows), *rows])


def as_datagen_0_2(file):
    edges = {
        "tag_0_0.csv": ("tag_hasType_tagclass", "Tag.id"),
        "tagclass_0_0.csv": ("tagclass_isSubclassOf_tagclass", "TagClass.id"),
    }
    if file.name in edges:
        (stem, first), rows = edges[file.name], rows_of(file)
        save(file, [row[:-1] for row in rows])
        pairs = [[row[0], row[-1]] for row in rows[1:] if row[-1]]
        save(file.with_name(f"{stem}_0_0.csv"), [[first, "TagClass.id"], *pairs])


@pytest.mark.parametrize("rewrite", [for_neo4j, quoted, renamed, packed, friends_both_ways])
def test_rewritten_files_give_the_same_database(db, clean, copy, rewrite):
    for file in list(copy.glob("*/*.csv")):
        rewrite(file)
    loaded = db.load(copy).manifest
    assert (loaded.fingerprint, loaded.rows) == (clean[1].fingerprint, clean[1].rows)
    assert loaded.warnings == clean[1].warnings


@pytest.mark.parametrize("escaping", [{}, {"doublequote": False, "escapechar": "\\"}])
def test_a_file_in_which_only_some_texts_are_quoted_gives_the_same_database(db, copy, escaping):
    file = copy / "dynamic" / "forum_0_0.csv"
    rows = rows_of(file)
    rows[-1][1], rows[-2][1] = '"Heroes"', 'a 5" disk \\'
    save(file, rows)
    expected = db.load(copy).manifest.fingerprint
    for row in rows[-2:]:
        out = io.StringIO()
        csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="", **escaping).writerow([row[1]])
        row[1] = out.getvalue()
    save(file, rows)
    assert db.load(copy, replace=True).manifest.fingerprint == expected
    assert db.value("SELECT title FROM snb.forum WHERE id = " + rows[-1][0]) == '"Heroes"'


@pytest.fixture
def merge_foreign(synthetic, tmp_path):
    return shutil.copytree(synthetic / "social_network", tmp_path / "network")


def test_the_merge_foreign_of_older_datagens_gives_the_same_database(db, merge_foreign):
    expected = db.load(merge_foreign).manifest.fingerprint
    for file in list(merge_foreign.glob("static/*.csv")):
        as_datagen_0_2(file)
    assert (merge_foreign / "static" / "tag_hasType_tagclass_0_0.csv").exists()
    assert db.load(merge_foreign, replace=True).manifest.fingerprint == expected


def test_missing_addresses_and_languages_get_a_warning(db, merge_foreign):
    for file in list(merge_foreign.glob("dynamic/person_[es][mp]*.csv")):
        file.unlink()
    warned = " ".join(db.load(merge_foreign).manifest.warnings)
    assert "no e-mail addresses" in warned
    assert "no languages" in warned
    assert db.value("SELECT max(cardinality(emails || languages)) FROM snb.person") == 0
