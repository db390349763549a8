"""No part of a URL's password is taken for anything else. Nothing here connects."""

from urllib.parse import quote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from redis.connection import parse_url

from rowhop.results import index
from rowhop.suites.graph.cache.store import Address, CacheStore
from rowhop_core import database
from rowhop_core.errors import InputError, without_passwords

PIECES = ["s3cret", "4711", "a b", *"@/?#:&=,[]", "@s3cret", "4711/", "?s3cret="]
passwords = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


def read_by_libpq(password):
    found = database.parse(f"postgresql://me:{password}@here:5/0")
    return found.get("password"), found.get("host"), int(found["port"])


def read_for_the_index(password):
    found = index._address(f"postgresql://me:{password}@here:5/0")
    return found.password, found.host, found.port


def read_for_the_cache(password):
    CacheStore(Address(url := f"redis://me:{password}@here:5/0", "")).close()
    return tuple(map(parse_url(url).get, ("password", "host", "port")))


@pytest.mark.parametrize("read", [read_by_libpq, read_for_the_index, read_for_the_cache])
@settings(max_examples=300)
@given(passwords)
@example("a@s3cret/b")
@example("a@s3cret?b")
@example("4711/s3cret")
def test_a_password_is_read_whole_or_refused_unseen(read, password):
    assert read(quote(password, safe="")) == (password, "here", 5)
    try:
        outcome = read(password)
    except InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "is not shown" in outcome
        assert "s3cret" not in outcome
        assert "4711" not in outcome
    else:
        assert outcome == (password, "here", 5)


@pytest.mark.parametrize(
    ("read", "password"),
    [(read_by_libpq, "a?b#c:d"), (read_for_the_index, "a/b?c#d:e"), (read_for_the_cache, "a@b:c")],
)
def test_a_bare_character_that_does_no_harm_is_allowed(read, password):
    assert read(password) == (password, "here", 5)


def test_an_at_sign_may_stand_in_the_query():
    assert database.parse("postgresql://here:5/db?user=me@there")["user"] == "me@there"


@given(passwords, st.sampled_from(["me", "me@there", ""]))
def test_a_quoted_url_loses_its_whole_password(password, user):
    quoted = f"Got unexpected extra argument (redis://{user}:%s@here/0)"
    assert without_passwords(quoted % password) == quoted % "***"
