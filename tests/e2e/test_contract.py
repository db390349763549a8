"""What must hold of every registered benchmark, the manual's example included."""

import pickle
import re
import signal
import time
from contextlib import closing, suppress
from functools import partial

import click
import pytest

import rowhop
from rowhop.cli.benchmarks import group_for
from rowhop.config.given import Given
from rowhop.config.models import RunOptions
from rowhop.engine.connections import Sessions
from rowhop.engine.session import Target
from rowhop.runner import execution
from rowhop.runner.phases import Listeners
from rowhop.server.choice import ServerOptions
from rowhop.suites import registry
from rowhop_core.options import as_recorded, changed_options, declared
from tests.conftest import dropped_afterwards
from tests.support import example
from tests.support.runs import assert_adds_up

NAMES = list(dict.fromkeys([*registry.names(), example.NAME]))
SNB_FILES = object()
SMALL = {
    "snb": ({"path": SNB_FILES}, {"operations": 150}),
    "linkbench": ({"nodes": 500, "max_degree": 50, "layout": "plain"}, {"requests": 150}),
    "traverse": ({"path": SNB_FILES}, {"requests": 150}),
    "ssca": ({"scale": 6}, {"requests": 150}),
    "script": ({}, {"requests": 150}),
    "likes": ({"posts": 100}, {"requests": 150}),
}
"""For each benchmark, the options of a small load, and of a run that a count limits."""
SECRET = "hunter2"


@pytest.fixture(scope="module", autouse=True)
def _with_the_example(tmp_path_factory):
    with example.on_the_path(example.install(tmp_path_factory.mktemp("example"))):
        yield


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    assert request.param in SMALL, f"Add {request.param} to SMALL, so that it is tested here."
    return request.param


@pytest.fixture(scope="module")
def loaded(name, new_database, network_files):
    template = new_database()
    options = {k: network_files if v is SNB_FILES else v for k, v in SMALL[name][0].items()}
    if registry.find(name).schema:
        assert rowhop.load(name, dsn=f"{template.dsn} password={SECRET}", **options).rows
    return template.name


@pytest.fixture
def run(name, loaded, server, new_database, tmp_path, monkeypatch):
    """Makes a run on a fresh copy of the loaded data."""
    monkeypatch.setenv("ROWHOP_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    usual = {"clients": 2, "report": False}
    if name == "script":
        usual["file"] = tmp_path / "echo.sql"
        usual["file"].write_text("\\set n random(1, 9)\nSELECT :n;")

    def make(**options):
        with dropped_afterwards(server, new_database(f"TEMPLATE {loaded}")) as copy:
            dsn = f"{copy.dsn} password={SECRET}"
            return rowhop.run(name, **usual | options, dsn=dsn)

    return make


def kinds_of(benchmark):
    """The dataclasses of its load's options, and those of its run's."""
    return [benchmark.load_options, ServerOptions], [benchmark.options, RunOptions, ServerOptions]


def test_every_registered_benchmark_is_tested():
    assert sorted(registry.names()) == sorted(NAMES) == sorted(SMALL)


def calls_of(workload, dsn, tasks):
    """Plays the first tasks in order, on a copy of the workload such as a worker gets."""
    feed = pickle.loads(pickle.dumps(workload)).feed(0)
    with closing(Sessions(Target(dsn, "serializable", 60), workload.statements)) as sessions:
        for ticket in range(tasks):
            script, rows = feed.take(ticket, 0).script, None
            with suppress(StopIteration):
                while True:
                    statement, arguments = script.send(rows)
                    yield statement.operation, list(arguments)
                    rows = sessions.by_access[statement.read_only].call(statement, arguments)


def test_a_seed_repeats_its_requests(name, run, monkeypatch):
    class PlayedError(Exception):
        """Carries the calls out of a run that is not measured."""

    def play(job, _conn, dsn, *_):
        raise PlayedError(list(calls_of(job.workload, dsn, 100)))

    def requests(seed):
        with pytest.raises(PlayedError) as played:
            run(seed=seed, **SMALL[name][1])
        return played.value.args[0]

    monkeypatch.setattr(execution, "measure", play)
    # A write may carry the time of day, as LinkBench's do.
    monkeypatch.setattr(time, "time", lambda: 1.8e9)
    monkeypatch.setattr(time, "time_ns", lambda: 18 * 10**17)
    first = requests(seed=5)
    assert len(first) >= 100
    assert requests(seed=5) == first
    assert requests(seed=6) != first


def test_a_run_adds_up_reads_back_equal_and_holds_no_password(name, run, tmp_path):
    done = run(**SMALL[name][1], index=f"sqlite:///{tmp_path}/{SECRET}.sqlite")
    assert (done.status, done.workload, done.failed) == ("complete", name, 0)
    assert type(done) is registry.find(name).run_type
    assert done.attempted >= 100
    assert_adds_up(done.as_json())
    assert rowhop.read_run(done.folder) == done
    files = [path for path in tmp_path.glob("results/**/*") if path.is_file()]
    assert files
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_a_cancelled_run_stops_and_is_saved(name, run, monkeypatch):
    ctrl_c = Listeners(on_interval=lambda _: signal.raise_signal(signal.SIGINT))
    monkeypatch.setattr(execution, "execute", partial(execution.execute, listeners=ctrl_c))
    # A shell switches Ctrl-C off for its background jobs.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(duration=120, warmup=0, out="cancelled")
    finally:
        signal.signal(signal.SIGINT, before)
    saved = rowhop.read_run("cancelled")
    assert (saved.status, saved.failed) == ("interrupted", 0)
    assert saved.duration_s < 120
    assert_adds_up(saved.as_json())


def test_every_option_has_help_and_one_meaning(name):
    for kinds in kinds_of(registry.find(name)):
        options = [one for kind in kinds for one in declared(kind)]
        assert len({one.name for one in options}) == len(options)
        assert len({one.key for one in options}) == len(options)
        assert [one.key for one in options if not re.search(r"\w+ \w+", one.option.help)] == []
    for command in group_for(name).commands.values():
        assert command.help, command.name
        assert all(flag.help for flag in command.params if isinstance(flag, click.Option))


def test_every_flag_is_a_key_of_a_preset(name, tmp_path):
    def refusal(command, key):
        # No option takes a table, so a known key is refused for its value, or not at all.
        (tmp_path / "preset.toml").write_text(f"{key} = {{}}")
        try:
            with suppress(click.UsageError):
                command.make_context(name, ["--config", str(tmp_path / "preset.toml")])
        except rowhop.RowhopError as error:
            return str(error)
        return ""

    commands = group_for(name).commands
    for command in (commands[word] for word in ("load", "run") if word in commands):
        keys = {f[2:] for one in command.params for f in one.opts if f.startswith("--")}
        assert "dsn" in keys
        assert [key for key in keys - {"config"} if "unknown key" in refusal(command, key)] == []
        assert "unknown key" in refusal(command, "no-such-option")


def test_an_option_that_can_hold_a_password_is_not_recorded(name):
    benchmark = registry.find(name)
    for kinds in kinds_of(benchmark):
        for one in (one for kind in kinds for one in declared(kind)):
            if re.search("dsn|url|password|scheduler|index$", one.key):
                assert one.secret, f"Declare {one.key} with field(repr=False)."
    for kind in (benchmark.options, RunOptions):
        secrets = {one.name: SECRET for one in declared(kind) if one.secret}
        options = Given(Given.nothing_of(kind).options, secrets).build(kind)
        assert SECRET not in repr([options, as_recorded(options), changed_options(options)])
