"""The generator's output: repeatable, causal, shaped like a social network, and labelled."""

import shutil

import pytest

from rowhop.suites.snb.operations import COMPLEX, INSERTS, in_category
from rowhop.suites.snb.workload import inputs, updates
from rowhop_core.progress import Silent
from rowhop_loader.snb import sizes, streams
from rowhop_loader.snb.synthetic import friendships, people
from rowhop_loader.snb.synthetic.generate import GenerateRequest, generate
from tests.support.database import rowhop, wait_until

# Each finds rows that come before what they depend on.
ACAUSAL = {
    "friendship": "snb.knows AS a JOIN snb.person AS b ON b.id = a.person_id",
    "forum": "snb.forum AS a JOIN snb.person AS b ON b.id = a.moderator_id",
    "author": "snb.message AS a JOIN snb.person AS b ON b.id = a.creator_id",
    "post": "snb.message AS a JOIN snb.forum AS b ON b.id = a.forum_id",
    "reply": "snb.message AS a JOIN snb.message AS b ON b.id = a.parent_id",
    "like": "snb.likes AS a JOIN snb.message AS b ON b.id = a.message_id",
    "liker": "snb.likes AS a JOIN snb.person AS b ON b.id = a.person_id",
    "member": "(SELECT *, joined_at AS created_at FROM snb.membership) AS a"
    " JOIN snb.forum AS b ON b.id = a.forum_id",
}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def acausal(db):
    query = "SELECT count(*) FROM {} WHERE a.created_at < b.created_at + interval '10 s'"
    return [name for name, rows in ACAUSAL.items() if db.value(query.format(rows))]


@pytest.fixture(scope="module")
def tenth(new_database, tmp_path_factory):
    db, folder = new_database(), tmp_path_factory.mktemp("tenth") / "data"
    db.made = generate(GenerateRequest(0.1, folder, seed=5), Silent())
    db.loaded, db.files = db.load(folder).manifest, folder
    return db


def test_a_seed_gives_the_same_files_with_any_number_of_processes(synthetic, tmp_path):
    rowhop("snb", "generate", "--scale", 0.01, "--out", tmp_path / "same", "-j", 3)
    assert contents(tmp_path / "same") == contents(synthetic)
    rowhop("snb", "generate", "--scale", 0.01, "--out", tmp_path / "other", "--seed", -2)
    other = contents(tmp_path / "other")
    same = {path.parent.name for path, text in contents(synthetic).items() if other[path] == text}
    assert same == {"static"}


def test_every_update_applies_in_order_and_nothing_precedes_its_cause(db, synthetic):
    db.load(synthetic)
    names = [op.name for op in in_category(INSERTS)]
    stream = list(updates.merged(streams.files(synthetic / "social_network"), names))
    assert {update.operation.name for update in stream} == set(names)
    db.sql(f"ALTER DATABASE {db.value('SELECT current_database()')} SET synchronous_commit = off")
    db.calls((update.operation.name, update.arguments()) for update in stream)
    assert acausal(db) == []
    assert db.json("check", "consistency")["passed"]
    db.sql("UPDATE snb.likes SET created_at = '2009-01-01'")
    assert acausal(db) == ["like", "liker"]


def test_the_counts_are_near_those_of_datagen(tenth, db, shared):
    real = db.load(shared("sf0.1")).manifest.rows
    assert tenth.made.rows == tenth.loaded.rows
    # One small network differs more from the next than two of SF1 do.
    assert tenth.loaded.rows == pytest.approx(real, rel=0.35)


def test_degrees_are_skewed_and_friends_are_alike_in_place_and_study(tenth):
    [(median, mean, most)] = tenth.sql(
        "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY n), avg(n)::float, max(n)"
        " FROM (SELECT count(*) AS n FROM snb.knows GROUP BY person_id) AS degree"
    )
    assert most > 8 * mean > 8 * 1.4 * median
    alike = (
        "SELECT avg((ca.parent_id = cb.parent_id)::int),"
        " avg((sa.organisation_id = sb.organisation_id)::int) FROM ({}) AS k (one, other)"
        " JOIN snb.person AS a ON a.id = one JOIN snb.person AS b ON b.id = other"
        " JOIN snb.place AS ca ON ca.id = a.city_id JOIN snb.place AS cb ON cb.id = b.city_id"
        " LEFT JOIN snb.study_at AS sa ON sa.person_id = one"
        " LEFT JOIN snb.study_at AS sb ON sb.person_id = other"
    )
    [friends] = tenth.sql(alike.format("SELECT person_id, friend_id FROM snb.knows"))
    pairs = (
        "SELECT a.id, b.id FROM snb.person AS a, snb.person AS b WHERE (a.id * 3 + b.id) % 97 = 0"
    )
    [anybody] = tenth.sql(alike.format(pairs + " AND a.id <> b.id"))
    assert min(one / other for one, other in zip(friends, anybody, strict=True)) > 1.5, friends


@pytest.mark.parametrize("small", [True, False])
def test_every_read_finds_something_with_its_parameters(tenth, db, synthetic, small):
    if small:
        db.load(synthetic)
    db, folder = (db, synthetic) if small else (tenth, tenth.files)
    rows = inputs.read_parameters(folder / "substitution_parameters", in_category(COMPLEX))
    for name, own in rows.items():
        answers = db.calls((name, row.arguments) for row in own)
        assert len(own) >= 10
        assert sum(answer not in ([], [(-1,)]) for answer in answers) >= 0.9 * len(own), name


def test_friendships_are_mutual_and_follow_interests_in_a_network_of_several_ranges(tmp_path):
    persons = people.draw(1, 45_000)
    friendships.write(tmp_path, persons, 1)
    one, other, since = friendships.Friendships(tmp_path, persons, 1).of(persons.id % 2**41)
    forwards, backwards = (one << 32 | other).argsort(), (other << 32 | one).argsort()
    assert (one[forwards] == other[backwards]).all()
    assert (since[forwards] == since[backwards]).all()
    passions = persons.passion[one], persons.passion[other]
    assert (passions[0] == passions[1]).mean() > 5 * (passions[0] == passions[1][::-1]).mean()
    assert len(one) / len(persons) == pytest.approx(60, rel=0.15)


@pytest.mark.parametrize("scale", [0.01, 0.05, 0.1, 0.35, 0.85, 1, 1.17, 10, 1000])
def test_a_load_recognises_the_scale(scale):
    assert sizes.scale_factor(sizes.persons_at(scale) * 9 // 10, synthetic=True) == scale


def test_results_say_synthetic_even_if_only_the_tables_were_copied(db, synthetic, network_files):
    copy = shutil.copytree(synthetic / "social_network", db.folder / "copy")
    parameters = ["--parameters", synthetic / "substitution_parameters"]
    assert "synthetic" in db.rowhop("snb", "load", copy, *parameters).stdout
    assert "Synthetic SF0.01" in db.rowhop("snb", "run", "-T", 0.3).stdout
    assert db.json("snb", "run", "-T", 0.3)["data"]["source"]["synthetic"] is True
    for command in (["check", "consistency"], ["snb", "explain", "IC2"]):
        assert "The data is synthetic" in db.rowhop(*command).stdout
    assert db.json("snb", "load", network_files, "--replace")["synthetic"] is False


def test_a_folder_in_use_is_refused_and_an_interrupt_leaves_nothing(db):
    (db.folder / "mine.txt").write_text("keep")
    refusal = db.rowhop("snb", "generate", "--scale", 0.01, "--out", db.folder, status=2).stderr
    assert "not an empty folder" in refusal
    with db.spawn("snb", "generate", "--scale", 1, "--out", "new", "-j", 2) as process:
        wait_until(lambda: list(db.folder.glob("new/*/scratch/events-0")))
        second = db.rowhop("snb", "generate", "--scale", 0.01, "--out", "new", status=2)
        assert "Another rowhop command is filling" in second.stderr
        process.terminate()
        assert (process.wait(60), "Traceback" in process.stderr.read()) == (130, False)
    assert [path.name for path in db.folder.iterdir()] == ["mine.txt"]


def test_a_name_that_nobody_has_is_warned_of(db, synthetic):
    copy = shutil.copytree(synthetic, db.folder / "copy")
    path = copy / "substitution_parameters" / "interactive_1_param.txt"
    path.write_bytes(path.read_bytes().replace(b"\n", b" \n"))
    db.load(copy)
    warned = " ".join(db.json("snb", "run", "-T", 0.5, "--only", "IC1")["warnings"])
    assert "line 2: firstName" in warned
    assert "No call of IC1 returned a row" in warned
