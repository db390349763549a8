"""Small graphs whose answers can be checked by eye: where the sources disagree, and the edges."""

from itertools import pairwise

import pytest

from tests.support.graph import TAGS, Graph, day

pytestmark = pytest.mark.any_server


@pytest.fixture(params=["loaded", "inserted"])
def having(request, db):
    """The graph in the database, by way of the loader or of the insert procedures."""

    def put(graph):
        if request.param == "loaded":
            return db.load_graph(graph)
        db.load_graph(Graph().persons(999)).calls(graph.inserts)
        return db

    return put


def two_friends():
    return Graph().persons(1, 2).friends(1, 2).forum(5, 2)


def column(rows, index):
    return [row[index] for row in rows]


def test_ic2_includes_its_bound_and_ic9_does_not(having):
    graph = (
        two_friends().post(10, 2, 5, day(3, -1)).post(11, 2, 5, day(3)).post(12, 2, 5, day(3, 1))
    )
    db = having(graph)
    assert column(db.call("IC2", 1, day(3)), 3) == [11, 10]
    assert column(db.call("IC9", 1, day(3)), 3) == [10]


def test_ic5_excludes_its_bound_and_keeps_forums_without_posts(having):
    graph = two_friends().forum(6, 1).forum(7, 1).member(5, 2, day(3)).member(6, 2, day(3, 1))
    db = having(graph.post(10, 2, 7, day(1)).member(7, 2, day(4)).post(11, 2, 5, day(5)))
    assert db.call("IC5", 1, day(3)) == [("Forum 7", 1), ("Forum 6", 0)]


def test_ic5_finds_forums_that_lie_beyond_its_bounded_scan(having):
    graph = two_friends().persons(3)
    for forum in range(10, 60):
        graph.forum(forum, 3).member(forum, 3, day(2))
    db = having(graph.member(58, 2, day(2)).member(59, 2, day(2)))
    assert db.call("IC5", 1, day(1)) == [("Forum 58", 0), ("Forum 59", 0)]


def test_ic7_gives_one_row_with_the_lowest_message_of_tied_likes(having):
    graph = two_friends().post(11, 1, 5, day(1)).post(10, 1, 5, day(1)).post(9, 2, 5, day(1))
    at = day(1, 119_999)
    db = having(
        graph.like_post(2, 11, at).like_post(2, 10, at).like_post(2, 9, at).like_post(1, 11, at)
    )
    rows = db.call("IC7", 1)
    assert [(row[0], row[4], row[6], row[7]) for row in rows] == [
        (1, 11, 1, True),
        (2, 10, 1, False),
    ]


def test_ic7_cuts_tied_likers_by_id(having):
    graph = two_friends().post(10, 1, 5, day(1))
    for liker in range(130, 100, -1):
        graph.person(liker).like_post(liker, 10, day(2))
    assert column(having(graph).call("IC7", 1), 0) == list(range(101, 121))


def test_ic9_finds_messages_that_lie_beyond_its_bounded_scan(having):
    graph = two_friends().persons(3).post(10, 2, 5, day(1))
    for post in range(100, 200):
        graph.post(post, 3, 5, day(2))
    assert column(having(graph).call("IC9", 1, day(9)), 3) == [10]


def test_ic12_counts_a_comment_once_however_many_tags_match(having):
    artist, singer, place = 2, 3, 4
    graph = two_friends().post(10, 1, 5, day(1), tags=[artist, singer, place])
    db = having(graph.comment(11, 2, day(2), post=10).comment(12, 2, day(2), comment=11))
    assert db.call("IC12", 1, "Agent") == [(2, "Ann", "Lee", [TAGS[2][0], TAGS[3][0]], 1)]


def test_ic12_matches_by_class_and_never_by_a_tag_of_that_name(having):
    country = 5  # Its class shares a bit of the mask with Artist.
    db = having(
        two_friends().post(10, 1, 5, day(1), tags=[country]).comment(11, 2, day(2), post=10)
    )
    db.sql("UPDATE snb.tag SET name = 'Artist' WHERE id = %s", country)
    assert db.call("IC12", 1, "Artist") == []
    assert column(db.call("IC12", 1, "Country"), 4) == [1]


def test_paths_from_a_person_to_themself(having):
    db = having(two_friends())
    assert db.call("IC13", 1, 1) == [(0,)]
    assert db.call("IC14", 1, 1) == [([1], 0.0)]


def test_paths_have_no_depth_cap_and_end_where_there_is_none(having):
    graph = Graph().persons(*range(1, 304)).friends(302, 303)
    for pair in pairwise(range(1, 301)):
        graph.friends(*pair)
    db = having(graph)
    assert db.call("IC13", 1, 300) == [(299,)]
    assert db.call("IC14", 300, 1) == [(list(range(300, 0, -1)), 0.0)]
    for pair in [(1, 301), (301, 1), (150, 302), (1, 404), (404, 404)]:
        assert db.calls([("IC13", pair), ("IC14", pair)]) == [[(-1,)], []]


def test_ic14_weighs_replies_that_predate_the_friendship(having):
    graph = Graph().persons(1, 2, 3, 4).forum(5, 1).post(10, 1, 5, day(1))
    graph.comment(11, 3, day(1), post=10).comment(12, 1, day(1), comment=11)
    db = having(graph.friends(1, 2).friends(2, 4).friends(1, 3, day(9)).friends(3, 4))
    assert db.call("IC14", 1, 4) == [([1, 3, 4], 1.5), ([1, 2, 4], 0.0)]


def test_is2_breaks_ties_by_the_lowest_id(having):
    graph = two_friends()
    for post in range(30, 18, -1):
        graph.post(post, 1, 5, day(1))
    assert column(having(graph).call("IS2", 1), 0) == list(range(19, 29))


def test_is4_gives_the_text_then_the_date(having):
    db = having(two_friends().post(10, 1, 5, day(1), text="").post(0, 1, 5, day(2), text="end "))
    assert db.call("IS4", 10) == [("photo10.jpg", day(1))]
    assert db.call("IS4", 0) == [("end ", day(2))]


def test_a_thread_of_any_depth_leads_to_its_root_whatever_the_ids(having):
    graph = two_friends().post(500, 2, 5, day(1)).comment(499, 1, day(2), post=500)
    for comment in range(498, 400, -1):
        graph.comment(comment, 1, day(500 - comment), comment=comment + 1)
    db = having(graph)
    assert db.call("IS6", 401) == [(5, "Forum 5", 2, "Ann", "Lee")]
    assert db.call("IS2", 1)[0][3:5] == (500, 2)


def test_a_person_keeps_everything_even_after_an_empty_list(having):
    graph = Graph().persons(1).person(2, "Bo", languages=["en"], jobs=[[10, 2001]]).friends(1, 2)
    db = having(graph)
    [row] = db.call("IC1", 1, "Bo")
    assert row[8:] == ([], ["en"], "Perth", [], [["apple_Co", "2001", "Australia"]])
    assert db.call("IC11", 1, "Australia", 2002) == [(2, "Bo", "Lee", "apple_Co", 2001)]


def test_unknown_ids_and_names_give_no_rows(having):
    db = having(two_friends().post(10, 2, 5, day(1), tags=[1, 2]))
    calls = [(f"IS{n}", [404]) for n in range(1, 8)] + [
        ("IC1", [404, "Ann"]),
        ("IC3", [1, "Nowhere", "Peru", day(0), 9]),
        ("IC6", [1, "'; DROP TABLE snb.tag; --"]),
        ("IC10", [404, 1]),
        ("IC11", [1, "Nowhere", 2020]),
        ("IC12", [1, "Nothing"]),
    ]
    assert db.calls(calls) == [[]] * len(calls)


def test_the_plans_for_hubs_give_the_same_answers(db):
    graph = Graph().persons(*range(1, 151)).forum(1, 1, "far").forum(2, 1, "near")
    for one in range(1, 121):
        for other in range(one + 1, 121):
            graph.friends(one, other)
    graph.friends(2, 130).friends(130, 131).friends(131, 132)
    graph.member(1, 131, day(5)).member(2, 130, day(5))
    for person in (200, 201, 202, 203):
        graph.person(person, "Zed")
    db.load_graph(graph.friends(1, 200).friends(5, 201).friends(130, 202).friends(131, 203))
    assert [(row[0], row[2]) for row in db.call("IC1", 1, "Zed")] == [(200, 1), (201, 2), (202, 3)]
    assert db.call("IC5", 1, day(1)) == [("near", 0)]
