"""Edge lists as people and programs write them, and those that must be refused."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from rowhop_core.errors import InputError
from rowhop_loader.ssca import edge_format, file_graph
from rowhop_loader.ssca.edge_format import EdgeList
from rowhop_loader.ssca.edge_reader import EdgeReader

EDGES = [(1, 2, 5), (2, 30, 7)]


def read(folder, content, name="edges.txt", **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    form = edge_format.detect(path, EdgeList(path, **options))
    reader = EdgeReader(form, options.get("weight_factor"), seed=1)
    edges = [
        edge
        for batch in reader.batches()
        for edge in zip(*(column.tolist() for column in batch), strict=True)
    ]
    names = list(reader.numbers)
    return [(names[s], names[t], w) for s, t, w in edges] if form.text_ids else edges


def zipped(*contents):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"graph/{number}.txt", content)
    return packed.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
    "zip": zipped,
}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\t5\n 2  30 7", {}),
        ("%%MatrixMarket matrix coordinate integer general\n30 30 2\n1 2 5\n2 30 7\n", {}),
        (
            '\ufeff"# one, two",,\r\nSource,Target,Weight\r\n"1","2","5.0"\r\n,,\r\n2, 30, 7,\r\n',
            {},
        ),
        ("weight;to;label;from\r5;2;a,b;1\r7;30;c;2\r", {}),
        ("Person.id|Person.id|creationDate|cost\n1|2|2010-01-01|5\n2|30|2011-01-01|7\n", {}),
        ("1,2,1289241911,5\n2,30,1289241941,7\n", {"columns": "1,2,4"}),
        ("a,b,km\n2,1,5\n30,2,7\n", {"columns": "B, a, km"}),
        ("0,1,2\n1,2,5\n2,30,7\n", {"header": "yes", "columns": "1,2,3"}),
        (",a,b,weight\n0,1,2,5\n1,2,30,7\n", {}),
        ("dst,origin,weight\n2,1,5\n30,2,7\n", {}),
        ("friend,from,weight\n2,1,5\n30,2,7\n", {}),
        ("1.0 2.000e+00 5.0\n2.0 3e+01 7.0\n", {}),
        ("1 2 0.05\n2 30 7e-2\n", {"weight_factor": 100}),
        ("1 2 4001\n2 30 7000\n", {"weight_factor": 0.001}),
    ],
)
def test_each_way_to_write_a_graph_gives_its_edges(tmp_path, text, options):
    assert read(tmp_path, text, **options) == EDGES


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_file_is_read_whole_or_refused(tmp_path, suffix):
    packed = PACKERS[suffix](b"1 2 5\n2 30 7\n" * 2000)
    assert read(tmp_path, packed, f"edges.{suffix}") == EDGES * 2000
    for damaged in (packed[:-9], b"1 2 5\n"):
        with pytest.raises(InputError, match="truncated or damaged"):
            read(tmp_path, damaged, f"edges.{suffix}")


def test_a_zip_of_two_files_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds 2 files"):
        read(tmp_path, zipped("1 2", "3 4"), "edges.zip")


@pytest.mark.parametrize(
    ("text", "options", "ends"),
    [
        ("ann bob\nbob cy\n", {}, [("ann", "bob"), ("bob", "cy")]),
        ('from,to\n"#tag","Lee, Ann"\n', {}, [("#tag", "Lee, Ann")]),
        ('"from" "to"\n"New York" "Oslo"\n', {}, [("New York", "Oslo")]),
        (f"{2**63} 1\n", {}, [(str(2**63), "1")]),
        (f"{2**63 - 1} {-(2**63)}\n", {}, [(2**63 - 1, -(2**63))]),
        ("8 7\n", {"text_ids": True}, [("8", "7")]),
        ("1 7\n007 7\n", {}, [("1", "7"), ("007", "7")]),
        (",source,target\n0,5,6\n", {}, [(5, 6)]),
        ('"","from","to"\n"1","ann","bob"\n', {}, [("ann", "bob")]),
        (",0,1\n0,5,6\n", {}, [(5, 6)]),
        ("0,1\n0,1\n", {"header": "yes"}, [(0, 1)]),
        ("3 1\n0 2\n", {"header": "yes"}, [(0, 2)]),
        ("u,v\nv,v\nx,u\n", {}, [("v", "v"), ("x", "u")]),
        (":START_ID,:END_ID,:TYPE\n5,6,KNOWS\n", {"columns": ":START_ID,:END_ID"}, [(5, 6)]),
        ("fan,star\nann,bob\n", {"header": "yes"}, [("ann", "bob")]),
        ("src,dst,timestamp\n1,2,1289241911\n", {}, [(1, 2)]),
    ],
)
def test_ids_keep_their_meaning(tmp_path, text, options, ends):
    assert [edge[:2] for edge in read(tmp_path, text, **options)] == ends


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no edges"),
        ("# nothing\nsource,target\n", "has no edges"),
        ("1 2\n\n3\n", r"line 3: found 1 field\(s\), but the first row has 2"),
        ("1,2\n3,4,5\n", "line 2: found 3"),
        ("1 2\nx y\n", "line 2: the id 'x' .*--text-ids"),
        ("1,2\n#N/A,3\n", "line 2: the id '#N/A'"),
        ("1.23457E+11,2\n", "line 1: the id '1.23457E"),
        ("1 2\n3 4_5\n", "line 2: the id '4_5'"),
        ("1 2\n" * 1000 + f"1 {2**63}\n", "line 1001: .*64 bits"),
        ("a,b\nb,a\n,b\n", "line 3: an id is empty"),
        ("1 2 1082040961\n", "line 1: .*may be a time.*--columns 1,2"),
        ("1 2 3\n1 2 0.5\n", "line 2: .*--weight-factor"),
        ("1 2 0,5\n", "line 1: the weight '0,5' is not a number"),
        ("1 2 nan\n", "not a number"),
        ("1,2,3\n1,3,\n", "line 2: the weight '' is not a number"),
        ("1,2,-10\n", "not above 0"),
        ("1 2 3 4\n", "line 1: .*which of the 4 columns"),
        ("source,target,rating\n1,2,3\n", "line 1: .*source, target, rating"),
        ("id,from,to\n1,2,3\n", "line 1: .*--columns from,to for"),
        (":START_ID,:END_ID,:TYPE\n1,2,KNOWS\n", "line 1: .*--columns :START_ID,:END_ID for"),
        ("id,To Node,From Node\n1,2,3\n", "line 1: .*--columns 'From Node,To Node' for"),
        ("id,fan,star\n1,2,3\n", "line 1: .*--columns SOURCE,TARGET for"),
        ("id,to,from,weight\n1,2,3,-1\n", "line 2: .*--columns 3,2"),
        ("7, 2\n" * 1000 + "1, 007\n", "line 1001: the id '007' begins with a zero"),
        ("from,to\nann,bob\n\ufefffrom,to\nbob,cy\n", "line 3: this repeats the header"),
        ("from,to\n1,2\nto,from\n3,4\n", "line 3: this repeats the header"),
        ("fan,star\nann,bob\nfan,star\n", "line 1: .*--header yes"),
        ("fan,star\nann,bob\n", "line 1: .*--header yes"),
        ("a b\nb c\n#tag a\n", "line 3: this could be a comment or an edge"),
        ("1 2\n".encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_is_wrong_or_unclear_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"edges.txt.*{message}"):
        read(tmp_path, text)


def test_random_weights_depend_on_the_two_ends_alone(tmp_path):
    forth = read(tmp_path, "".join(f"{n} {n * n}\n" for n in range(2000)))
    back = read(tmp_path, "".join(f"{n * n} {n}\n" for n in reversed(range(2000))))
    assert [w for *_, w in forth] == [w for *_, w in reversed(back)]
    assert {w for *_, w in forth} == set(range(1, 101))


def test_hubs_lower_the_budget():
    uniform = [(weight, 10) for weight in range(1, 101)]
    assert file_graph.suitable_parameters(uniform, edges_onward=20.5) == (51, 15)
    assert file_graph.suitable_parameters(uniform, edges_onward=120) == (51, 3)
    assert file_graph.suitable_parameters([(7, 1)], edges_onward=0) == (7, 7)


NAMES = st.text("abcé_-", min_size=1, max_size=4)


@settings(max_examples=100)
@given(
    st.sampled_from([st.integers(-(2**63), 2**63 - 1), st.integers(0, 9), NAMES]).flatmap(
        lambda ids: st.lists(st.tuples(ids, ids, st.integers(1, 10**7)), min_size=1, max_size=8)
    ),
    st.sampled_from([" ", "  ", "\t", ",", ", ", ";", "|"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["{}", '"{}"']),
    st.none() | st.permutations(range(3)),
    st.randoms(use_true_random=False),
)
def test_any_graph_is_read_back_as_it_was_written(
    tmp_path_factory, edges, separator, line_end, quoting, header_order, random
):
    rows = [("source", "target", "weight"), *edges] if header_order else edges
    order = header_order or range(3)
    lines = [separator.join(quoting.format(row[at]) for at in order) for row in rows]
    for extra in ("", "# 1 2 3", "% a,b;c"):
        lines.insert(random.randint(0, len(lines)), extra)
    assert read(tmp_path_factory.getbasetemp(), line_end.join(lines)) == edges
