"""Properties files: what each key becomes, and that none is dropped in silence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import conninfo_to_dict

from rowhop.config import properties
from rowhop.suites.linkbench.java import config as java
from rowhop.suites.linkbench.settings import curves, profiles
from rowhop_core.errors import InputError
from tests.support.java_files import write_java_files


@pytest.fixture
def read(tmp_path):
    def configured(*overrides, **options):
        path = write_java_files(tmp_path, **options)
        return java.read(path, overrides, loading=True, requesting=True)

    return configured


def test_the_current_files_are_the_current_profile_with_limits_for_each_thread(read):
    config = read("requesters=5", "requests=70", "requestrate=30", "maxid1=501")
    assert (
        profiles.name_of_graph(config.graph)
        == profiles.name_of_requests(config.requesting.spec)
        == "current"
    )
    assert (config.graph.nodes, config.databases) == (500, ["linkbench"])
    options, run = config.requesting.options, config.requesting.run
    assert (options.rate, options.requests_per_client, options.max_failures) == (150, 70, 100)
    assert (run.clients, run.isolation) == (5, "serializable")
    warned = " ".join(config.warnings)
    for key in [
        "dbprefix",
        "data_file",
        "write_uncorr_blend",
        "link_add_datagen_motif_length",
        "loader_chunk_size",
    ]:
        assert key in warned


def test_files_with_dbid_are_the_paper_profile(read):
    config = read(of_2016=True)
    assert (
        profiles.name_of_graph(config.graph)
        == profiles.name_of_requests(config.requesting.spec)
        == "paper"
    )
    assert (config.databases, config.log.of_2016) == (["linkdb", "linkbench"], True)


def test_any_other_workload_is_custom(read):
    assert (
        profiles.name_of_graph(read("link_datasize=24").graph)
        == profiles.name_of_graph(read("never_change=true").graph)
        == "custom"
    )
    assert profiles.name_of_requests(read("read_shape=0.7").requesting.spec) == "custom"


def test_an_override_beats_the_file_which_beats_the_workload_file(read):
    assert read(extra="maxid1 = 21").graph.nodes == 20
    assert read("maxid1=31", extra="maxid1 = 21").graph.nodes == 30


def test_a_trailing_space_is_harmless_and_an_unknown_key_gets_a_warning(read):
    assert read(extra="requesters = 3 \t").requesting.run.clients == 3
    [warning] = [text for text in read(extra="requestors = 3").warnings if "requestors" in text]
    assert warning.endswith("ignored. Did you mean requesters?")


@pytest.mark.parametrize(
    "setting",
    [
        "linktable=edges",
        "engine=innodb",
        "bulk_insert_count=5",
        "check_count=true",
        "read_mean=3",
        "hdr_histogram_accuracy=5",
    ],
)
def test_a_key_that_is_not_simply_followed_is_named(read, setting):
    assert any(setting.partition("=")[0] in warning for warning in read(setting).warnings)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("dbcount=2", "only one graph"),
        ("dbload=50,50", "with one graph"),
        ("linkstore=com.facebook.LinkBench.LinkStoreMysql", "not supported"),
        ("read_function=real", "not supported"),
        ("read_shape=1", "breaks down"),
        ("getlinklist=22", "Make that 100"),
        ("maxid1=1", "too small"),
        ("requests=1e5", "not a whole number"),
        ("maxtime=nan", "not a number"),
        ("never_change=yes", "true, false"),
        ("link_add_datagen_endbyte=256", "too large"),
        ("data_file=mine.dat", "not found"),
        ("workload_file=mine.properties", "not found"),
        ("host=", "missing"),
        ("partitions=1025", "1<=x<=1024"),
        ("loaders=257", "1<=x<=256"),
        ("requesters=10001", "1<=x<=10000"),
        ("isolation=snapshot", "not one of 'serializable'"),
        ("pool_size=-1", "too small"),
        ("timeout=nan", "not a finite number"),
    ],
)
def test_a_key_that_cannot_be_honoured_is_refused(read, setting, cause):
    with pytest.raises(InputError, match=f"key {setting.partition('=')[0]}: .*{cause}"):
        read(setting)


def test_the_keys_for_the_kits_options_take_any_case_and_zero_for_the_default(read):
    settings = "isolation=READ-Committed layout=Plain replace=TRUE reset=True loaders=256 out=Runs"
    config = read(*settings.split(), "pool_size=0", "processes=0", "timeout=1E3", "warmup_time=2")
    run, storage = config.requesting.run, config.storage
    assert (run.isolation, run.timeout_s, run.warmup_s) == ("read-committed", 1000, 2)
    assert (run.pool_size, run.processes, str(run.out)) == (None, None, "Runs")
    assert (storage.layout, storage.replace, storage.jobs) == ("plain", True, 256)
    assert config.requesting.options.reset
    assert read("loaders=").storage.jobs == 4
    with pytest.raises(InputError, match=r"\.properties, line \d+, key max_tries: 0 is not in"):
        read(extra="max_tries = 0")


def test_a_remedy_names_keys_in_place_of_flags():
    flags = "Use --clients 3, or --pooler transaction --pool-size 7, --replace, or another --out."
    assert java.with_keys_for_flags(flags) == (
        "Use -D requesters=3, or -D pooler=transaction -D pool_size=7, -D replace=true, or "
        "another -D out."
    )


def test_a_password_stays_text(read):
    password = "a b' host=elsewhere \\"
    found = conninfo_to_dict(read(f"password={password}").server)
    assert (found["password"], found["host"]) == (password, "/nowhere")


@given(
    st.sampled_from(["=", " = ", ":", " ", "\t=\t"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]),
)
def test_properties_syntax_and_line_numbers(tmp_path_factory, separator, line_end, encoding):
    path = tmp_path_factory.mktemp("p") / "a.properties"
    lines = [
        f"user{separator}josé",
        "# a",
        "",
        f"a{separator}1\\",
        "   2",
        f"  b{separator}\\u0041",
    ]
    path.write_bytes(line_end.join(lines).encode(encoding))
    found = {key: (s.value, s.origin.split()[-1]) for key, s in properties.read(path).items()}
    assert found == {"user": ("josé", "1"), "a": ("12", "4"), "b": ("A", "6")}


def test_a_named_distribution_file_is_read(read, tmp_path):
    (tmp_path / "config").mkdir()
    text = "link_nreads\r\n0 100\r\nnlinks\r\n0 50\r\n4\t75.0\r\n9 100\r\n"
    (tmp_path / "config" / "Distribution.dat").write_text(text)
    config = read()
    curve = config.graph.degree.curve
    assert (curve.values, curve.shares, profiles.name_of_graph(config.graph)) == (
        (0, 4, 9),
        (0.5, 0.75, 1),
        "custom",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nlinks\n1 50\n", "line 2: the nlinks curve does not end at 100"),
        ("nlinks\n1 50\n1 100\n", "line 3: the degree 1 is not above"),
        ("nlinks\n1 50\n2 40\n", "line 3: the percentage 40"),
        ("nlinks\n1 50,5\n", "line 2: '50,5' is not a percentage"),
        ("links\n1 100\n", "line 1: 'links' is not one of"),
        ("node_nreads\n1 100\n", "has no nlinks curve"),
    ],
)
def test_a_damaged_distribution_file_is_refused(tmp_path, text, cause):
    (tmp_path / "d.dat").write_text(text)
    with pytest.raises(InputError, match=cause):
        curves.read(tmp_path / "d.dat")
