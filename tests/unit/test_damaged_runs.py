"""A damaged `run.json` is refused by file and field, or does no harm. It never ends in a crash."""

import copy
import json
from random import Random

import pytest

from rowhop.cli.main import rowhop
from rowhop_core.errors import InputError
from tests.release.stored import RELEASES

ABSENT = object()
DAMAGE = [ABSENT, None, "", "\ud800", [], {}, [[]], {"a": []}, True, 0, -1, 1e308, 10**30, 1e-320]


def places(value, above=()):
    """Every field, but only the first few where there are many of a kind."""
    items = list(value.items() if isinstance(value, dict) else enumerate(value))
    many = above[-1:] in [("operations",), ("settings",), ("definitions",), ("frequencies",)]
    for key, inner in items[: 1 if many or isinstance(value, list) else None]:
        yield (*above, key)
        if isinstance(inner, dict | list):
            yield from places(inner, (*above, key))


def damaged(record, place, value):
    record = inner = copy.deepcopy(record)
    for key in place[:-1]:
        inner = inner[key]
    if value is ABSENT:
        del inner[place[-1]]
    else:
        inner[place[-1]] = value
    return record


@pytest.fixture
def attempt(tmp_path):
    """Gives the refusals of the commands that read a stored run, once it has been damaged."""
    RELEASES[0].unpack(tmp_path, "runs")
    (tmp_path / "damaged").mkdir()

    def refusals(workload, place, value):
        whole = tmp_path / "runs" / workload
        record = json.loads((whole / "run.json").read_text()) | {"run_id": "damaged"}
        (tmp_path / "damaged" / "run.json").write_text(json.dumps(damaged(record, place, value)))
        found = []
        for command in (
            ["report", tmp_path / "damaged", "--format", "html", "--format", "csv"],
            ["compare", whole, tmp_path / "damaged", "--fail-over", 10],
            ["runs", "--rebuild", tmp_path / "damaged"],
        ):
            words = [*map(str, command), "--index", f"sqlite:///{tmp_path}/index"]
            try:
                rowhop.main(words, standalone_mode=False)
            except InputError as error:
                found.append(str(error))
        return found

    return refusals


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["throughput_ops_s"], "fast", "run.json, field throughput_ops_s: "),
        (["operations", "IC1", "service_us"], ABSENT, "lacks the field operations.IC1.service_us"),
        (["operations", "IS1", "service_us", "p50"], None, "field operations.IS1.service_us: "),
        (["snb", "tcr"], [], "run.json, field snb.tcr: "),
        (["duration_s"], float("nan"), "run.json, field duration_s: "),
        (["format_version"], 99, "from a newer rowhop"),
    ],
)
def test_the_file_and_the_field_are_named(attempt, place, value, message):
    assert [message in refusal for refusal in attempt("snb", place, value)] == [True, True]


@pytest.mark.parametrize("workload", ["snb", "linkbench", "traverse", "ssca"])
def test_any_damage_is_refused_or_harmless(attempt, tmp_path, workload):
    record = json.loads((tmp_path / "runs" / workload / "run.json").read_text())
    cases = [(place, value) for place in places(record) for value in DAMAGE]
    refusals = [attempt(workload, *case) for case in Random(workload).sample(cases, 40)]
    assert any(refusals)
    for refusal in (text for texts in refusals for text in texts):
        assert "run.json" in refusal or "workloads" in refusal
