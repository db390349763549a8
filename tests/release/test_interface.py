"""A program written against a pinned release still finds all that it uses."""

import copy

import pytest

from tests.release import interface
from tests.release.stored import RELEASES
from tests.release.tour import Tour

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda r: r.folder.name)

# Changes the commands as click is about to run them, whichever module defines them.
PLANTED = """
import click
add = click.Command.__init__
def without_some(self, name, *arguments, params=None, **more):
    params = [p for p in params or [] if "--fail-over" not in p.opts]
    for parameter in params:
        parameter.opts = [flag for flag in parameter.opts if flag != "-P"]
        parameter.required |= "--since" in parameter.opts
        if "--max-tries" in parameter.opts:
            parameter.default = 3
    add(self, name, *arguments, params=params, **more)
click.Command.__init__ = without_some
import rowhop_loader.replacement
rowhop_loader.replacement.publish = lambda conn, scratch, schema, built, more: None
"""


@pytest.fixture(scope="module")
def toured(tmp_path_factory, needs_redis):
    """The facts about the routines, and every JSON document, of the current code."""
    tour = Tour(RELEASES[-1].unpack(tmp_path_factory.mktemp("tour"), "inputs"))
    with tour.server():
        routines = tour.load()
        tour.run()
        tour.run_many()
        tour.crash()
        tour.get_data()
    return routines, tour.documents


@each_release
def test_commands_flags_keys_and_python_names_remain(release, tmp_path):
    current = interface.command_facts(release.candidates, ROWHOP_HOME=tmp_path)
    assert interface.broken(release.facts("commands"), current) == []


@each_release
def test_routines_keep_their_arguments_and_columns(release, toured):
    assert interface.broken(release.facts("sql"), toured[0]) == []


@each_release
def test_json_fields_remain(release, toured):
    assert interface.broken(release.facts("json"), interface.json_facts(toured[1])) == []


def test_a_changed_flag_or_python_name_is_found(tmp_path):
    nothing = {name: [] for name in RELEASES[0].candidates}
    current = interface.command_facts(nothing, PLANTED, ROWHOP_HOME=tmp_path)
    assert {
        "rowhop compare: --fail-over takes a value",
        "rowhop snb run: -P takes a value",
        "rowhop snb run: --max-tries defaults to 100",
        "rowhop runs: REQUIRES --since",
        "rowhop_loader.replacement: publish parameter 5 is adapt",
        "rowhop_loader.replacement: publish REQUIRES more",
    } <= set(interface.broken(RELEASES[0].facts("commands"), current))


def test_a_missing_field_is_found(toured):
    documents = copy.deepcopy(toured[1])
    del documents["check recovery"]["lost"]
    for operation in documents["runs/snb/run.json"]["operations"].values():
        del operation["service_us"]["p99"]
    assert interface.broken(RELEASES[0].facts("json"), interface.json_facts(documents)) == [
        "check recovery: .lost",
        "runs/snb/run.json: .operations.*.service_us.p99",
    ]
