"""Recognising a data set, which happens before the database is touched."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowhop.suites.snb.operations import OPERATIONS
from rowhop.suites.snb.workload import inputs
from rowhop_core.errors import InputError
from rowhop_core.fields import epoch_ms, from_epoch_ms
from rowhop_loader import partitions
from rowhop_loader.snb import datagen, folders
from rowhop_loader.snb.shapes import SERIALIZERS
from tests.support.graph import Graph, day, write_lines


def test_the_serializers_have_the_documented_numbers_of_files():
    assert [len(serializer.shapes()) for serializer in SERIALIZERS] == [33, 20, 31, 18]


def test_streams_and_parameters_are_found_beside_the_tables(tmp_path):
    tables = Graph().persons(1).write(tmp_path / "a b" / "set" / "social_network")
    Graph().person(2, at=day(5)).friends(1, 2, day(9)).write_streams(tables)
    parameters = tables.parent / "substitution_parameters"
    write_lines(parameters / "interactive_1_param.txt", ["personId|firstName"])
    (tables / "dynamic" / ".person_0_0.csv.crc").write_bytes(b"\0")
    for top in (tmp_path, tables):
        found = datagen.recognise(top)
        assert (found.updates, found.parameters) == (tables, parameters)
        assert (found.stream_span.first_ms, found.stream_span.last_ms) == (
            epoch_ms(day(5)),
            epoch_ms(day(9)),
        )


def test_everything_that_is_wrong_is_listed_at_once(tmp_path):
    Graph().persons(1).write(tmp_path)
    (tmp_path / "static" / "tag_0_0.csv").unlink()
    (tmp_path / "dynamic" / "post_0_0.csv").write_text("")
    (tmp_path / "dynamic" / "person_0_0.csv").write_text("what|is|this\n")
    (tmp_path / "dynamic" / "forum_0_0.csv.gz").write_text("")
    with pytest.raises(InputError) as raised:
        datagen.recognise(tmp_path, parameters=tmp_path / "nowhere")
    for expected in [
        "no tag_0_0.csv",
        "post_0_0.csv is empty",
        "person_0_0.csv, line 1: the header",
        "are the same part",
        "nowhere does not exist",
    ]:
        assert expected in str(raised.value)


def test_two_data_sets_in_one_folder_are_not_mixed(tmp_path):
    for name in "ab":
        Graph().persons(1).write(tmp_path / name)
    with pytest.raises(InputError, match="several sets"):
        datagen.recognise(tmp_path)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (["initial_snapshot/dynamic/Person/part-0000.csv"], "Spark Datagen.*Interactive v1"),
        (["Person.csv", "Person_studyAt_University.csv"], "Spark Datagen"),
        (["Person.csv", "Company.csv", "Person_studyAt_University.csv"], "LSQB"),
        (["graph500-22.v", "graph500-22.e"], "Graphalytics.*ssca load --edges"),
        (["inserts/Person.parquet"], "Interactive v2, whose"),
    ],
)
def test_other_data_is_named_as_what_it_is(tmp_path, files, named):
    for name in files:
        write_lines(tmp_path / name, ["id"])
    with pytest.raises(InputError, match=named) as raised:
        datagen.recognise(tmp_path)
    assert "fresh copy" not in str(raised.value)


def test_other_parameters_are_named_and_older_ones_are_read(tmp_path):
    write_lines(tmp_path / "bi" / "bi-1.csv", ["datetime"])
    with pytest.raises(InputError, match="BI workload"):
        folders.parameters_folder(tmp_path)
    lines = ["Person|Date0|Duration|Country2|Country1", "7|1262304000000|30|Peru|Chad"]
    write_lines(tmp_path / "old" / "query_3_param.txt", lines)
    found = inputs.read_parameters(folders.parameters_folder(tmp_path), [OPERATIONS["IC3"]])
    assert found["IC3"][0].arguments == (7, "Chad", "Peru", from_epoch_ms(1262304000000), 30)
    write_lines(tmp_path / "old" / "query_3_param.txt", [lines[0], f"NaN{lines[1][1:]}", lines[1]])
    with pytest.raises(InputError, match="line 2: column Person: 'NaN'"):
        inputs.read_parameters(tmp_path / "old", [OPERATIONS["IC3"]])


def test_a_merged_copy_beside_the_parts_is_left_out_and_no_table_is_taken_for_a_stream(tmp_path):
    Graph().persons(1).write(tmp_path)
    dynamic = tmp_path / "dynamic"
    for name in ("person.csv", "person_0_0.csv.zip"):
        (dynamic / name).write_text("anything")
    (dynamic / "person_knows_person_0_0.csv").rename(dynamic / "person_knows_person.csv")
    found = datagen.recognise(tmp_path)
    assert [part.path.name for part in found.sources["person"].parts] == ["person_0_0.csv"]
    assert "person.csv is not loaded" in " ".join(found.warnings)
    assert found.updates is None


@pytest.mark.parametrize(
    ("written", "read", "warned"),
    [
        (['"A ""club"""', '"B"'], ['A "club"', "B"], False),
        ([r'"A \"club\" \\"', "B"], ['A "club" \\', "B"], False),
        (['"Club"', "B"], None, False),
        (['"Club"', '"B"'], ["Club", "B"], False),
        (['"A" or "B"', '"B"'], None, False),
        (['"A ""club"""', 'a 5" disk'], None, True),
        (['"A ""club"""', r'"A \"club\""'], None, True),
    ],
)
@pytest.mark.parametrize("separator", ["|", "| "])
def test_texts_lose_their_quotes_only_if_the_whole_file_shows_that_a_program_added_them(
    tmp_path, written, read, warned, separator
):
    graph = Graph().persons(1).forum(5, 1).forum(6, 1)
    file = graph.write(tmp_path) / "dynamic" / "forum_0_0.csv"
    text = file.read_text().replace("Forum 5", written[0]).replace("Forum 6", written[1])
    file.write_text(text.replace("|", separator))
    found = datagen.recognise(tmp_path)
    assert [row[1] for _, row in found.sources["forum"].parts[0].rows()] == (read or written)
    assert ("line 2: title looks quoted" in str(found.warnings)) == warned


def test_a_quoted_separator_under_a_plain_header_is_refused_with_the_cause(tmp_path):
    file = Graph().persons(1).forum(5, 1).write(tmp_path) / "dynamic" / "forum_0_0.csv"
    file.write_text(file.read_text().replace("Forum 5", '"Boat|club"'))
    with pytest.raises(InputError, match=r"line 2: found .* only under a quoted header"):
        datagen.recognise(tmp_path)


def test_parameters_with_the_older_names_give_way_to_the_newer(tmp_path):
    Graph().persons(1).write(tmp_path)
    write_lines(tmp_path / "a" / "query_1_param.txt", ["Person|Name"])
    write_lines(tmp_path / "b" / "interactive_1_param.txt", ["personId|firstName"])
    assert datagen.recognise(tmp_path).parameters == tmp_path / "b"


@pytest.mark.parametrize(("row", "damaged"), [("1|2", True), ("1|2|3|4", False)])
def test_only_a_row_that_is_cut_short_calls_for_a_fresh_copy(tmp_path, row, damaged):
    file = Graph().persons(1, 2).write(tmp_path) / "dynamic" / "person_knows_person_0_0.csv"
    file.write_text(f"{file.read_text()}{row}\n")
    with pytest.raises(InputError, match="line 2: found") as raised:
        datagen.recognise(tmp_path)
    assert ("fresh copy" in str(raised.value)) == damaged


def test_a_table_that_lacks_a_part_gets_a_warning(tmp_path):
    Graph().persons(1).write(tmp_path)
    for file in list(tmp_path.glob("*/*_0_0.csv")):
        if file.name != "person_likes_post_0_0.csv":
            header = file.read_text().splitlines()[0]
            write_lines(file.with_name(file.name.replace("_0_0", "_1_0")), [header])
    [warning] = [text for text in datagen.recognise(tmp_path).warnings if "lacks" in text]
    assert "person_likes_post lacks part 1_0" in warning


def test_signs_of_a_cut_or_of_other_time_units_get_a_warning(tmp_path):
    Graph().persons(1, 2).write(tmp_path)
    knows = tmp_path / "dynamic" / "person_knows_person_0_0.csv"
    assert "person_knows_person has no rows." in datagen.recognise(tmp_path).warnings
    knows.write_text(knows.read_text() + "1|2|12629")
    warned = " ".join(datagen.recognise(tmp_path).warnings)
    assert "person_knows_person_0_0.csv ends in mid-line" in warned
    assert "creationDate of 12629, which is not between 1980" in warned


@given(st.lists(st.integers(0, 2 * 10**12).map(from_epoch_ms), min_size=1))
def test_a_few_ranges_cover_any_dates(dates):
    bounds = partitions.month_bounds(min(dates), max(dates))
    assert bounds[0] <= min(dates) <= max(dates) < bounds[-1]
    assert 1 <= len(bounds) - 1 <= partitions.RANGES
