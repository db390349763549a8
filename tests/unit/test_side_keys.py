"""The KEY=VALUE words of `rowhop ab`, and what makes two plans the same."""

import pytest

from rowhop.results.plans import shape
from rowhop.studies.ab import sides
from rowhop.studies.matrix import plan
from rowhop.suites.linkbench.benchmark import Linkbench
from rowhop.suites.linkbench.options import LinkbenchOptions
from rowhop_core.errors import InputError


def test_a_side_wins_over_both_and_repeats_add_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.sql").write_text("SELECT 1;")
    both = ["run.file=s.sql", "clients=2", "define=x=1", "run.define=y=2", "setup=s.sql"]
    a, b = sides.variants("script", both, [], ["run.clients=3", "setup=VACUUM"])
    assert a.run == {"file": ["s.sql"], "clients": "2", "define": ["x=1", "y=2"]}
    assert b.run == a.run | {"clients": "3"}
    assert [[part.text for part in v.setup.parts] for v in (a, b)] == [
        ["SELECT 1"],
        ["SELECT 1", "VACUUM"],
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run.clinets=2"], "Did you mean run.clients"),
        (["seed=2"], "load.seed or run.seed"),
        (["clients=0"], "key 'clients'"),
        (["clients=1", "run.clients=2"], "gives run.clients twice"),
        (["run.out=x"], "Remove it"),
        (["postgresql://me:s3cret@host/db?a=b"], "value 1 is not KEY=VALUE"),
        (["server=s3cret"], "malformed"),
        (["pg_bin=nowhere"], "nowhere holds no postgres"),
        (["pg_bin=.", "server=dbname=x"], "Remove one"),
        (["setup=missing.sql"], "there is no file missing.sql"),
        (["setup=SELECT 1;\nALTER SYSTEM SET fsync = off"], "line 2: that would change other"),
        (["teardown=BEGIN"], "remove BEGIN. Each statement is committed by itself"),
    ],
)
def test_a_bad_word_is_refused_at_once(words, said):
    with pytest.raises(InputError, match=said) as refusal:
        sides.variants("linkbench", [], [], words)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "word",
    [
        "server=password=s3cret",
        "read-dsn=password=s3cret",
        "setup=CREATE ROLE r PASSWORD $$s3cret$$",
        "teardown=SELECT 1 -- password s3cret",
    ],
)
def test_no_password_is_shown(word):
    assert "s3cret" not in sides.shown("linkbench", word)


def test_setups_that_differ_only_in_a_string_have_different_records():
    a, b = sides.variants("ssca", [], ["setup=SELECT 'a'"], ["setup=SELECT 'b'"])
    assert a.setup.summary != b.setup.summary


PLAN = """duration: 0.1 ms  plan:
Query Text: SELECT 1
Limit  (cost=1.41..2.53 rows=1 width=70) (actual time=0.009..0.010 rows=3 loops=1)
  ->  Index Scan using link_h7_key on link_h7 l  (cost=0.29..1.41 rows=1 width=70) (never executed)
        Index Cond: (id1 = $1)"""
LATER_VERSION = """Limit  (cost=9.00..9.50 rows=5 width=70) (actual time=1.0..2.0 rows=3.00 loops=1)
  ->  Append  (cost=0.29..1.41 rows=1 width=70)
        ->  Index Scan using link_h1_key on other.link_h1 l_1  (cost=0.29..1.41 rows=1 width=70)
              Index Searches: 1
        ->  Index Scan using link_h2_key on other.link_h2 l_2  (cost=0.29..1.41 rows=1 width=70)"""


def test_plans_differ_only_by_their_steps():
    assert shape(PLAN) == shape(LATER_VERSION)
    for old, new in (("Index Scan", "Index Only Scan"), ("_key", "_key_2"), ("Limit", "Sort")):
        assert shape(PLAN.replace(old, new)) != shape(PLAN)


@pytest.mark.parametrize(
    ("b", "calls"),
    [("partitions=64", None), ("partitions=65", "routines"), ("layout=citus", "routines")],
)
def test_a_load_that_needs_the_routines_gives_them_to_the_other_side_too(b, calls):
    company = plan.company(sides.variants("linkbench", [], [], [b]))
    assert Linkbench().on_equal_terms(LinkbenchOptions(), company).calls == calls
