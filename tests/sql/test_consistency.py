"""Each consistency check reports a fault planted for it."""

import pytest

from rowhop.studies import consistency
from rowhop_core.progress import Silent
from rowhop_loader.ssca import load as ssca
from rowhop_loader.ssca.rmat import Rmat
from tests.support.graph import Graph, day


@pytest.fixture(scope="module")
def original(new_database):
    graph = Graph().persons(1, 2).friends(1, 2).forum(5, 1).forum(6, 1).member(5, 2, day(1))
    graph.post(10, 2, 5, day(1), tags=[1]).post(13, 1, 5, day(2))
    graph.comment(11, 1, day(2), post=10).comment(12, 2, day(3), comment=11)
    return new_database().load_graph(graph.like_comment(2, 11, day(4)))


def copy_of(original, new_database):
    return new_database(f"TEMPLATE {original.value('SELECT current_database()')}")


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("UPDATE snb.message SET root_id = 13 WHERE id = 12", "threads"),
        ("UPDATE snb.message SET root_creator_id = 1 WHERE id = 12", "threads"),
        ("UPDATE snb.message SET forum_id = 6 WHERE id = 11", "threads"),
        ("UPDATE snb.message SET parent_id = 12 WHERE id = 11", "threads"),
        ("UPDATE snb.message SET parent_creator_id = 2 WHERE id = 12", "parents"),
        ("UPDATE snb.message SET depth = 3 WHERE id = 12", "parents"),
        ("UPDATE snb.message SET parent_tag_ids = '{7}' WHERE id = 11", "parents"),
        ("UPDATE snb.message SET parent_class_mask = 0 WHERE id = 11", "tag_class_masks"),
        ("UPDATE snb.message SET id = 10 WHERE id = 13", "message_ids"),
        ("INSERT INTO snb.added_message VALUES (99)", "message_ids"),
        ("UPDATE snb.membership SET post_count = 2 WHERE person_id = 2", "posts_per_membership"),
        ("DELETE FROM snb.membership WHERE person_id = 1", "posts_per_membership"),
        ("UPDATE snb.post_tally SET tagged_posts = 0", "posts_per_person"),
        ("DELETE FROM snb.post_tally WHERE person_id = 1", "posts_per_person"),
        ("UPDATE snb.likes SET message_creator_id = 2", "liked_authors"),
        ("UPDATE snb.knows SET friend_last_name = NULL", "friend_names"),
        ("UPDATE snb.person SET first_name = 'Other' WHERE id = 2", "friend_names"),
        ("DELETE FROM snb.friend_list WHERE person_id = 1", "friend_lists"),
        ("INSERT INTO snb.friend_list VALUES (99, '{1}')", "friend_lists"),
        ("UPDATE snb.friend_list SET friend_ids = friend_ids || friend_ids", "friend_lists"),
        ("UPDATE snb.friend_list SET friend_ids[1] = 99", "friend_lists"),
        ("DELETE FROM snb.knows WHERE person_id = 1", "friendships_both_ways"),
        ("UPDATE snb.forum SET tag_ids = '{404}'", "references"),
        ("UPDATE snb.likes SET person_id = 404", "references"),
    ],
)
def test_a_planted_fault_is_found(original, new_database, fault, check):
    db = copy_of(original, new_database)
    db.sql(fault)
    failed = {f.name: f.example for f in consistency.check(db.dsn, Silent()) if f.violations}
    assert failed.get(f"snb.{check}"), failed


def test_the_command_exits_0_then_1_and_names_the_row(original, new_database):
    db = copy_of(original, new_database)
    assert db.json("check", "consistency")["passed"]
    db.sql("UPDATE snb.post_tally SET posts = 9 WHERE person_id = 2")
    assert "1 wrong, such as person 2" in db.rowhop("check", "consistency", status=1).stdout


@pytest.fixture(scope="module")
def only_ssca(new_database):
    db = new_database()
    ssca.load(db.dsn, ssca.LoadRequest(Rmat(5, 4), layout="plain"), Silent())
    return db


def test_ssca_data_alone_is_checked(only_ssca):
    found = only_ssca.json("check", "consistency")
    assert found["passed"]
    assert set(found["checks"]) == {
        f"ssca.{name}" for name in ("edge_count", "vertices", "weights", "checksum")
    }


@pytest.mark.parametrize(
    ("fault", "checks"),
    [
        ("UPDATE ssca.edge SET weight = weight % 100 + 1", set()),
        ("UPDATE ssca.edge SET weight = 0", {"weights"}),
        ("UPDATE ssca.edge SET weight = 101", {"weights"}),
        ("UPDATE ssca.edge SET target = 32", {"vertices"}),
        ("UPDATE ssca.edge SET source = -1", {"vertices"}),
        ("DELETE FROM ssca.edge", {"edge_count"}),
    ],
)
def test_a_fault_planted_in_one_ssca_edge_is_found(only_ssca, new_database, fault, checks):
    db = copy_of(only_ssca, new_database)
    db.sql(f"{fault} WHERE ctid = '(0,1)'")
    failed = {f.name for f in consistency.check(db.dsn, Silent()) if f.violations}
    assert failed == {f"ssca.{name}" for name in {*checks, "checksum"}}


def test_with_nothing_loaded_there_is_nothing_to_pass(db):
    assert "rowhop snb load" in db.rowhop("check", "consistency", status=2).stderr
