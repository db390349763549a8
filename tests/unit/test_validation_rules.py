"""Reading a validation file, and the official rules for comparing answers."""

import json

import pytest

from rowhop.suites.snb.checks import answers, validation_file
from rowhop.suites.snb.official import CLASSES
from rowhop.suites.snb.operations import OPERATIONS
from rowhop_core.errors import InputError
from tests.support.graph import Growth, day, write_lines
from tests.support.validation import line_for


def difference(name, expected_rows, rows):
    operation = OPERATIONS[name]
    return answers.first_difference(
        operation, answers.official_form(operation, expected_rows), rows
    )


def test_every_operation_is_known_by_its_keys(tmp_path):
    growth = Growth(seed=1)
    calls = growth.grow([day(n) for n in range(500)], persons=20).inserts
    calls += [(name, growth.read_arguments(name, 99)) for name in OPERATIONS if "INS" not in name]
    lines = [line_for(name, arguments, []) for name, arguments in calls]
    (tmp_path / "v.csv").write_text("\ufeff" + "\r\n\r\n".join(lines))
    found = validation_file.cases(tmp_path / "v.csv")
    assert [(case.operation.name, case.arguments) for case in found] == calls


def test_the_official_drivers_odd_spellings_are_accepted(tmp_path):
    line = line_for("INS7", [9, day(1), "ip", "b", "a|b", 3, 1, 2, -1, 8, []], [])
    line = line.replace("authorPersonId", "tagIdauthorPersonIds")
    line = line.replace("replyToCommentId", "tagreplyToCommentIdIds")
    [case] = validation_file.cases(write_lines(tmp_path / "v.csv", [line]))
    assert case.arguments[4:10] == ["a|b", 3, 1, 2, -1, 8]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"personIdSQ1":1}', "then '|'"),
        ('{"personIdSQ1":1}|[{"firstName"', "<answer JSON>"),
        ('{"personIdSQ9":1}|[]', "no operation of Interactive v1 has the keys personIdSQ9"),
        ('{"personIdSQ1":1.5}|[]', "key personIdSQ1: '1.5' is not a whole number"),
        ('{"personIdQ7":1,"limit":5}|[]', "limit is 5"),
        ('{"personIdQ7":1}|7', "neither an object nor"),
        ("7|[]", "neither a JSON object nor an array"),
        ('["LdbcQuery1",1]|[]', "expected an array of personIdQ1, firstName, limit"),
        ('["x.bi.LdbcSnbBiQuery1PostingSummary",1]|[]', "not the class of an operation"),
        ('["LdbcQuery13",1,2]|[[2],3]', "a row of IC13"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    path = write_lines(tmp_path / "v.csv", ['{"personIdSQ3":1}|[]', line])
    with pytest.raises(InputError, match=r"v\.csv, line 2") as raised:
        list(validation_file.cases(path))
    assert cause in str(raised.value)


def test_rows_must_agree_in_number_order_and_every_character():
    rows = [("a", 2), ("b", 1)]
    assert difference("IC4", rows, rows) is None
    assert difference("IC4", rows, rows[:1]) == (None, "number of rows", 2, 1)
    assert difference("IC4", rows, rows[::-1]) == (1, "tagName", "a", "b")
    assert difference("IC4", rows, [("a", 2), ("b ", 1)]) == (2, "tagName", "b", "b ")
    assert difference("IC4", rows, [("a", 2), ("b", True)]).field == "postCount"
    assert difference("IC4", rows, [("a", 2), ("b",)]).field == "postCount"


def test_nested_lists_may_come_in_any_order_but_null_is_not_empty():
    def experts(tags):
        return [(1, "", "", tags, 1)]

    assert difference("IC12", experts(["a", "b"]), experts(["b", "a"])) is None
    assert difference("IC12", experts(["a", "b"]), experts(["a", "b", "b"]))
    assert difference("IC12", experts([]), experts(None))


def test_like_latency_may_be_off_by_one_minute():
    def likes(minutes):
        return [(1, "", "", day(1), 2, "", minutes, True)]

    assert difference("IC7", likes(5), likes(6)) is None
    assert difference("IC7", likes(5), likes(7)).field == "minutesLatency"


def test_only_paths_of_equal_weight_may_swap():
    a, b, c = ([1, 2, 9], 1.0), ([1, 3, 9], 1.0), ([1, 4, 9], 0.5)
    assert difference("IC14", [a, b, c], [b, a, c]) is None
    assert difference("IC14", [a, b, c], [a, c, b])
    assert difference("IC14", [a, b, c], [a, (c[0], 1.0), (b[0], 0.5)])
    assert difference("IC14", [a], [([9, 2, 1], 1.0)])
    assert json.dumps(answers.official_form(OPERATIONS["IC14"], [c])).endswith("0.5}]")


def test_the_arrays_of_older_drivers_give_the_same_cases(tmp_path, shared):
    def positional(value):
        if isinstance(value, dict) and "organizationId" in value:
            return {"id": value["organizationId"], "year": value["year"]}
        if isinstance(value, dict):
            return [value["organizationName"], value["year"], value["placeName"]]
        return list(map(positional, value)) if isinstance(value, list) else value

    cases, lines = list(validation_file.cases(shared("validation") / "sample.csv")), []
    for case in cases:
        operation = case.operation
        given = json.JSONDecoder().raw_decode(validation_file.as_line(case))[0]
        package = "com.ldbc.driver.workloads.ldbc.snb.interactive"
        arguments = [f"{package}.{CLASSES[operation.name]}", *map(positional, given.values())]
        rows = [[positional(row[field]) for field in operation.result] for row in case.expected]
        answer = "-1" if "INS" in operation.name else rows[0] if operation.one_row else rows
        lines.append(f"{json.dumps(arguments)}|{json.dumps(answer)}")
    assert list(validation_file.cases(write_lines(tmp_path / "v.csv", lines))) == cases
