"""Values and rows: every ordinary spelling reads the same, and the rest is refused by line."""

import csv
import gzip
import io
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rowhop.config import presets
from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.workload import updates
from rowhop_core import fields, headers
from rowhop_core.errors import InputError

HEADERS = ("Person.id", "Person.id", "note")
texts = st.text(st.characters(codec="utf-8", exclude_characters="|\r\n\ufeff\0"), max_size=20)
tables = st.lists(st.tuples(st.integers(0, 2**62).map(str), st.integers(0, 9).map(str), texts))


def read(path):
    return [tuple(row) for _, row in headers.recognise(path, HEADERS).rows()]


@given(st.integers(-(10**12), 4 * 10**12), st.integers(-12, 14))
def test_every_spelling_of_an_instant_agrees(milliseconds, hours):
    value = fields.from_epoch_ms(milliseconds)
    iso = value.isoformat(timespec="milliseconds")
    spellings = [
        str(milliseconds),
        iso,
        iso.replace("+00:00", "+0000"),
        iso.replace("+00:00", "Z"),
        iso.replace("T", " ").removesuffix("+00:00"),
        value.astimezone(timezone(timedelta(hours=hours))).isoformat(),
    ]
    assert {fields.instant(text) for text in spellings} == {value}
    assert fields.epoch_ms(value) == milliseconds


def test_a_birthday_is_its_utc_date_and_never_a_spreadsheets_day_number():
    with pytest.raises(ValueError, match="looks like days or seconds"):
        fields.day("32038")
    assert fields.day("628646400000") == fields.day("628732799999") == date(1989, 12, 3)
    assert fields.instant("1989-12-03") == datetime(1989, 12, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        *("01/02/2010", "now", "", "2010-13-01", "2010/13/1", "1.2E+12", "9" * 19),
        *("Feb 2010", "14 Feb", "14 Feb 10", "1 2010", "Mon Feb 2010", "Feb 2010, 15", "15:32"),
        *("1h Feb 2010", "29 Feb 2010", "14 Feb 2010 15:32 EST", "14 Feb 2010 15:32 GMT+3"),
        *("14 Feb 2010 15:3", "14 Feb 2010 15:32 am", "14 Feb 2010 0:32 pm", "14 Ju 2010"),
    ],
)
def test_an_ambiguous_or_impossible_date_is_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        fields.instant(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1.2E+13", "lost digits"), ("1_000", "whole number"), ("", "missing"), ("9" * 19, "64 bits")],
)
def test_a_damaged_id_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        fields.bigint(text)


def test_a_number_with_an_exponent_is_read_if_every_digit_is_there():
    assert [fields.bigint(text) for text in ("3E+00", "3.49e2", "2,8E+01")] == [3, 349, 28]


@given(st.from_regex(r"[0-9]{1,3}(\.[0-9]{0,3})?E\+?0?[0-4]", fullmatch=True))
@example("12E1")
def test_a_number_with_an_exponent_is_never_read_as_another(text):
    with suppress(ValueError):
        assert fields.bigint(text) == Decimal(text)


@given(
    tables, st.sampled_from(["\n", "\r\n", "\n\n", "|\n"]), st.sampled_from(["", "\ufeff", "T\n"])
)
def test_pipe_files_are_never_unquoted_or_trimmed(tmp_path_factory, rows, line_end, start):
    path = tmp_path_factory.mktemp("t") / "t.csv.gz"
    text = start + "".join("|".join(row) + line_end for row in [HEADERS, *rows])
    path.write_bytes(gzip.compress(text.encode()))
    assert read(path) == rows


@given(tables, st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_a_spreadsheet_export_reads_the_same(tmp_path_factory, rows, separator, quoting):
    text = io.StringIO()
    header = (" PERSON.ID", "person.id ", "Note")
    reordered = [(note, one, other) for one, other, note in [header, *rows]]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(reordered)
    path = tmp_path_factory.mktemp("t") / "t.csv"
    path.write_bytes(text.getvalue().encode())
    assert read(path) == rows


def test_a_file_without_a_header_is_read_by_position(tmp_path):
    (tmp_path / "t.csv").write_text("1|2|a\n3|4|b")
    assert read(tmp_path / "t.csv") == [("1", "2", "a"), ("3", "4", "b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a|b|c\n", "line 1: the header is 'a|b|c'"),
        (b"Person.id|Person.id|note\n1|2|a\n\n1|2\n", "line 4: found 2 fields"),
        (b"Person.id|Person.id|note\n1|2|a|b\n", "line 2: found 4 fields"),
        (b"Person.id|Person.id|note\n1|2|caf\xe9\n", "line 2: the text is not UTF-8"),
        (b"Person.id|Person.id|note\n" + b"1" * (5 << 20), "line 2: the line is longer"),
    ],
    ids=range(6),
)
def test_a_damaged_file_is_refused_by_line(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError) as raised:
        read(tmp_path / "t.csv")
    assert "t.csv" in str(raised.value)
    assert message in str(raised.value)


@given(st.datetimes(datetime(1971, 1, 1), datetime(2099, 1, 1)))  # noqa: DTZ001
def test_dates_with_named_months_agree(value):
    value = value.replace(microsecond=0, fold=0, tzinfo=UTC)
    for form in (
        "%d %b %Y %H:%M:%S",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %T GMT",
        "%Y/%m/%d %T",
    ):
        assert fields.instant(value.strftime(form)) == value
    for form in ("%d-%b-%Y", "%Y%m%d", "%Y.%m.%d"):
        assert fields.day(value.strftime(form)) == value.date()


@pytest.mark.parametrize(
    ("other", "expected"),
    [("25/12/2010", date(2010, 2, 1)), ("12/25/2010", date(2010, 1, 2)), ("03/04/2010", None)],
)
def test_a_column_says_whether_its_days_or_its_months_come_first(tmp_path, other, expected):
    (tmp_path / "t.csv").write_text(f"id,born\n1,01/02/2010\n2,{other}\n")
    rows = headers.recognise(tmp_path / "t.csv", ["id", "born"]).values([int, fields.day])
    if expected:
        assert [row[1] for _, row in rows] == [expected, date(2010, 12, 25)]
    else:
        with pytest.raises(InputError, match=r"line 2: column born: .* which is the day"):
            list(rows)


@pytest.mark.parametrize(
    "content",
    [
        "Person.id|Person.id|note\r1|2|a\r3|4|b\r",
        "Person.id| Person.id| note\n1| 2| a\n3| 4| b\n",
        'Person.id, Person.id, note\n1, 2, "a"\n3, 4, b\n',
        "sep=;\nPerson .id;Remarks;person.id;Note\n1;x;2;a\n3;;4;b\n",
        '"Person.id"|"Person.id"|"note"\n"1"|"2"|"a"\n3|4|b\n',
        'Person.id|Person.id|note\n"1"|"2"|"a"\n"3"|"4"|"b"\n',
        '"1"|"2"|"a"\n"3"|"4"|"b"\n',
        ":START_ID(Person)|:END_ID(Person)|note:STRING\n1|2|a\n3|4|b\n",
        ":END_ID(Person)|:START_ID(Person)|note:string\n2|1|a\n4|3|b\n",
        "Person.id.1,Person.id,note\n2,1,a\n4,3,b\n",
        ":END_ID|:START_ID|note\n2|1|a\n4|3|b\n",
        "Person.id|Person.id|Person.id.1|note\n1|2|9|a\n3|4|9|b\n",
        "Person1.id|Person2.id|note\n1|2|a\n3|4|b\n",
        'My export\n\n"1","2","a"\n3,4,b\n',
    ],
)
def test_other_ways_of_saving_read_the_same(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content.encode())
    assert read(tmp_path / "t.csv") == [("1", "2", "a"), ("3", "4", "b")]


def test_a_quoted_file_keeps_its_pipes_and_quotation_marks(tmp_path):
    (tmp_path / "t.csv").write_text('"Person.id"|"Person.id"|"note"\n1|2|"a|""b"""\n3|4|"c"d\n')
    rows = headers.recognise(tmp_path / "t.csv", HEADERS).rows()
    assert next(rows) == (2, ["1", "2", 'a|"b"'])
    with pytest.raises(InputError, match="line 3"):
        next(rows)


def test_a_damaged_first_row_is_not_passed_over(tmp_path):
    (tmp_path / "t.csv").write_text("1|2\n3|4|b\n")
    with pytest.raises(InputError, match="line 1"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("separator", "|,;\t")
def test_a_stream_from_a_spreadsheet_reads_the_same(synthetic, tmp_path, separator):
    def parsed(path):
        return [(u.time_ms, u.arguments()) for u in updates.merged([path], list(OPERATIONS))]

    clean = tmp_path / "clean.csv"
    lines = (synthetic / "social_network" / "updateStream_0_0_forum.csv").read_text("utf-8")
    rows = [line.split("|") for line in lines.splitlines()[:500]]
    clean.write_text("".join("|".join(row) + "\n" for row in rows), "utf-8")
    with (tmp_path / "saved.csv").open("w", encoding="utf-8-sig", newline="") as file:
        padded = ([*row, *[""] * (15 - len(row))] for row in [["Updates"], [], *rows])
        csv.writer(file, delimiter=separator).writerows(padded)
    assert parsed(tmp_path / "saved.csv") == parsed(clean)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a = " + "[" * 50_000, "nests its values"), ("#" * (2 << 20), "larger than 1 MiB")],
    ids=range(2),
)
def test_settings_beyond_the_limits_are_refused(tmp_path, content, cause):
    (tmp_path / "p.toml").write_text(content)
    with pytest.raises(InputError, match=cause):
        presets.load_toml(tmp_path / "p.toml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Thurs, Sept. 2nd, 2010 12:05 am", "2010-09-02T00:05Z"),
        ("14. Febr. 2010, 3:32:10,4PM +01:00", "2010-02-14T14:32:10.4Z"),
        ("29-FEB-2012 12:00 pm", "2012-02-29T12:00Z"),
        ("1 Jan 0050", "0050-01-01T00:00Z"),
    ],
)
def test_weekdays_ordinals_and_half_days(text, expected):
    assert fields.instant(text) == datetime.fromisoformat(expected)


def test_dates_that_look_like_something_else():
    expected = datetime(2010, 2, 14, 15, 32, 10, tzinfo=UTC)
    for text in ("20100214153210", "Sun Feb 14 15:32:10 UTC 2010", "1266161530000.0"):
        assert fields.instant(text) == expected
    assert fields.day("1986-12-19T00:00:00+01:00") == date(1986, 12, 19)
    with pytest.raises(ValueError, match="is not a date"):
        fields.instant("2010-02-14 15.32")
