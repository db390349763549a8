"""`rowhop script run`: what reaches the tables, and what the run says of it."""

import csv
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import rowhop
from rowhop.config.models import Route
from rowhop.engine.contract import Statement
from rowhop.engine.session import CallError, Target
from rowhop.report import run_report
from rowhop.results import settings
from rowhop.suites.script import checking, reading
from rowhop.suites.script.program import Script
from rowhop.suites.script.session import Scripts
from rowhop_core import database
from tests.conftest import dropped_afterwards
from tests.support.pgbench import pgbench
from tests.support.runs import assert_adds_up

# A sequence is not rolled back, so `conflict(n)` fails on just its first n calls.
TABLES = """
DROP SCHEMA public CASCADE; CREATE SCHEMA public;
CREATE TABLE log (id serial, a text, b text);
CREATE SEQUENCE tries;
CREATE FUNCTION conflict(times int, seen text DEFAULT '') RETURNS int AS $$ BEGIN
    IF nextval('tries') <= times THEN RAISE 'saw %', seen USING ERRCODE = '40001'; END IF;
    RETURN 1;
END $$ LANGUAGE plpgsql;
CREATE FUNCTION conflict_at_commit() RETURNS trigger AS $$
    BEGIN PERFORM conflict(1); RETURN NULL; END $$ LANGUAGE plpgsql;
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON log INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.a = 'late') EXECUTE FUNCTION conflict_at_commit()
"""
EVERYTHING = """
\\set n :client_id + :start * 2
\\set half :n / 4.0
SELECT :n::int + 1 AS next, 'it''s' AS word, NULL AS nothing \\gset
SELECT 1 AS one \\; SELECT 2 AS two WHERE false \\; SELECT generate_series(1, 3) AS last \\aset p_
\\if :next = 0
    INSERT INTO log (a) VALUES ('never');
\\elif :p_last = 3
    \\if :p_one > 1
        INSERT INTO log (a) VALUES ('never');
    \\else
        INSERT INTO log (a, b) VALUES (:next, :half);
    \\endif
\\else
    INSERT INTO log (a) VALUES ('never');
\\endif
\\sleep :p_one ms
BEGIN;
INSERT INTO :table (a, b) VALUES (':n days', to_char(time '12:30', 'HH24:MI'));
INSERT INTO log (a) VALUES ((ARRAY[7, 8, 9])[2:3]::text) \\; INSERT INTO log (a) VALUES (:p_last);
COMMIT;
;
\\set start :start + 1
"""
ONE = Statement("s", "", "", (), read_only=False)


@pytest.fixture(scope="module")
def shared_database(server, new_database):
    with dropped_afterwards(server, new_database()) as db:
        yield db


@pytest.fixture
def db(shared_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROWHOP_HOME", str(tmp_path / "home"))
    with shared_database.connect() as conn:
        conn.execute(TABLES)
    return shared_database


def rows(db, query="SELECT a, b FROM log ORDER BY id"):
    with db.connect() as conn:
        return conn.execute(query).fetchall()


def run(db, text=None, **options):
    if text:
        Path("s.sql").write_text(text)
    usual = {"file": "s.sql", "clients": 1, "requests": 1, "report": False}
    return rowhop.run("script", dsn=db.dsn, **usual | options)


@contextmanager
def session(db, text, protocol="prepared", mode="none", **preset):
    """One client, without the processes of a run. The function plays the script, or retries."""
    with database.connect(db.dsn) as conn:
        script = Script("s", "s.sql", 1, text, reading.parse(text, "s.sql"))
        scripts = Scripts(checking.checked(conn, [script], preset), preset, protocol)
    with closing(scripts(0)(Target(db.dsn, "repeatable-read", 20, Route(mode)))) as channel:
        yield lambda arguments: channel.call(ONE, arguments)


@pytest.mark.parametrize("mode", ["none", "transaction"])
@pytest.mark.parametrize("protocol", ["prepared", "extended", "simple"])
@pytest.mark.any_server
def test_a_script_writes_what_it_writes_in_pgbench(db, protocol, mode):
    assert pgbench("-t2", "-Dstart=3", "-Dtable=log", db.dsn, script=EVERYTHING) == (0, "")
    theirs = rows(db, "DELETE FROM log RETURNING a, b")
    with session(db, EVERYTHING, protocol, mode, start="3", table="log") as play:
        assert [len(play([seed])) for seed in (1, 2)] == [5, 5]
    assert rows(db) == theirs
    assert theirs[:2] == [("7", "1.5"), ("6 days", "12:30")]


def test_values_stay_text_in_prepared_statements(db):
    text = "\\set none NULL\nSELECT :v AS back \\gset\nINSERT INTO log (a, b) VALUES (:back, :none)"
    with session(db, text, v="'); DROP TABLE log; -- é") as play:
        play([1])
    assert rows(db) == [("'); DROP TABLE log; -- é", None)]


@pytest.mark.parametrize("mode", ["none", "transaction"])
@pytest.mark.any_server
def test_a_pipeline_has_a_transaction_for_each_part_and_the_values_of_each_line(db, mode):
    insert = "\\set n :n + 1\nINSERT INTO log (a, b) VALUES (:n, txid_current());\n"
    large = f"SELECT length('{'x' * 900_000}');\n"  # More than the socket takes at once.
    text = f"\\startpipeline\n{insert}{insert}\\syncpipeline\n{large}{insert}\\endpipeline"
    with session(db, text, "extended", mode, n="0") as play:
        play([1])
    numbers, (first, second, third) = zip(*rows(db), strict=True)
    assert numbers == ("1", "2", "3")
    assert first == second != third


@pytest.mark.parametrize("mode", ["none", "transaction"])
@pytest.mark.parametrize(
    "body",
    [
        "BEGIN;\n{draw}INSERT INTO log (a) VALUES (:r);\nSELECT conflict(2, {seen});\nEND;",
        "{draw}INSERT INTO log (a, b) VALUES (:r, conflict(2, {seen}));",
        "\\startpipeline\n{draw}INSERT INTO log (a) VALUES (:r);SELECT conflict(2, {seen});\n"
        "\\endpipeline",
    ],
)
def test_a_retry_repeats_only_the_failed_transaction_with_the_same_values(db, body, mode):
    draw = "\\set r random(1, 1000000000)\n\\set n :n + 1\n"
    text = "INSERT INTO log (a) VALUES ('first');\n"
    text += body.format(draw=draw, seen=":r::text || ' ' || :n::text")
    arguments, said = [1], []
    with session(db, text, mode=mode, n="0") as play:
        for _ in range(2):
            with pytest.raises(CallError) as failure:
                play(arguments)
            assert (failure.value.code, failure.value.repeatable) == ("40001", True)
            said.append(str(failure.value).partition("saw ")[2])
        play(arguments)
    [(first, _), (drawn, _)] = rows(db)
    assert (first, said) == ("first", [f"{drawn} 1"] * 2)


@pytest.mark.parametrize("mode", ["none", "transaction"])
@pytest.mark.parametrize("body", ["{}", "BEGIN; {} END;", "\\startpipeline\n{}\n\\endpipeline"])
@pytest.mark.any_server
def test_a_conflict_at_the_commit_is_no_success(db, body, mode):
    arguments = [1]
    with session(db, body.format("INSERT INTO log (a) VALUES ('late');"), mode=mode) as play:
        with pytest.raises(CallError, match="saw"):
            play(arguments)
        assert rows(db) == []
        play(arguments)
    assert rows(db) == [("late", None)]


@pytest.mark.parametrize("mode", ["none", "transaction"])
@pytest.mark.parametrize(
    "body",
    [
        "BEGIN; {write}; COMMIT AND CHAIN; {fail}; COMMIT;",
        "BEGIN \\; {write} \\; COMMIT \\; {fail};",
        "\\startpipeline\n{write};\n\\syncpipeline\n{fail};\n\\endpipeline",
    ],
)
def test_a_conflict_is_not_retried_where_that_would_repeat_a_commit(db, body, mode):
    text = body.format(write="INSERT INTO log (a) VALUES ('once')", fail="SELECT conflict(1)")
    with session(db, text, mode=mode) as play, pytest.raises(CallError) as failure:
        play([1])
    assert (failure.value.code, failure.value.repeatable) == ("40001", False)
    assert rows(db) == [("once", None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\\set id 1\nSELECT 1,\n :idd;", "line 2: the variable idd is not set.*mean :id"),
        ("\\set n :n + 1", "line 1: the variable n is not set.* -D n=VALUE"),
        ("SELECT 1 AS a \\gset\n\\sleep :b", "line 2: the variable b is not set"),
        ("SELECT 1;\nBEGIN;\nSELECT 2;", "line 2: this transaction is never ended"),
        ("\\set n 1\nSELECT :n\nFORM log x;", "line 3: syntax error"),
        ("\\set n 1\nSELECT nope FROM log WHERE id = :n;", 'line 2: column "nope"'),
        ("\\sleep 20\n\\sleep 10000 ms", "line 2: .* Raise --timeout"),
        ("\nTABLE pgbench_accounts;", "line 2: .*pgbench -i"),
    ],
)
def test_a_fault_that_can_be_known_is_refused_before_anything_runs(db, text, message):
    with pytest.raises(rowhop.RowhopError, match=f"^s.sql, {message}"):
        run(db, f"INSERT INTO log DEFAULT VALUES; {text}")
    assert rows(db) == []
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("SELECT 1 AS a WHERE false \\gset", "02000", "line 1: .gset needs one row, but got 0"),
        ("SELECT generate_series(1, 2) AS a \\gset", "21000", "but got 2"),
        ("SELECT 1 \\gset", "58000", "give the column an AS"),
        ("SELECT 1 \\;\nSELECT 1 / 0;", "22012", "line 2: division by zero"),
        ("\n\\set n 1 / :client_id", "58000", "line 2: division by zero"),
        ("SELECT 1 AS a WHERE false \\aset\n\\set b :a", "58000", "variable a is not set"),
        ("\\if false\nEND;\n\\endif\nSELECT 1;\n\\if false", "58000", "a transaction open"),
    ],
)
def test_a_failed_script_is_rolled_back_and_names_its_line(db, text, code, message):
    text = f"BEGIN; INSERT INTO log DEFAULT VALUES; {text}\nEND;"
    with session(db, text + "\n\\endif" * ("\\if" in text)) as play:
        with pytest.raises(CallError, match=message) as failure:
            play([1])
        assert failure.value.code == code
        assert rows(db, "SELECT FROM pg_locks WHERE relation = 'log'::regclass") == []
    assert rows(db) == []


def books_agree(db, successes):
    sums = [
        f"(SELECT sum({t[0]}balance) FROM pgbench_{t})" for t in ("accounts", "tellers", "branches")
    ]
    [(count, *totals)] = rows(
        db, f"SELECT count(*), sum(delta), {', '.join(sums)} FROM pgbench_history"
    )
    return count == successes and len(set(totals)) == 1


@pytest.mark.any_server
def test_the_built_in_scripts_run_and_each_counted_success_is_in_the_history(db):
    assert pgbench("-i", "-s2", "-I", "dtGp", db.dsn)[0] == 0
    for name in ("tpcb-like", "simple-update", "select-only"):
        Path(f"{name}.sql").write_text(pgbench("--show-script", name)[1])
    contended = {"clients": 8, "processes": 2, "max_tries": 100_000}
    done = run(db, file="tpcb-like.sql", requests=100, warmup=0.2, **contended)
    assert (done.status, done.isolation, done.abandoned) == ("complete", "serializable", 0)
    assert done.script.variables == {"scale": "2"}
    assert_adds_up(done.as_json())
    successes = done.succeeded + done.script.warmup_succeeded
    assert books_agree(db, successes)
    assert not books_agree(db, successes + 1)
    rows(db, "UPDATE pgbench_tellers SET tbalance = tbalance + 1 WHERE tid = 1 RETURNING 1")
    assert not books_agree(db, successes)

    mix = run(db, file=["select-only.sql@9", "simple-update.sql"], requests=400, rate=4000, seed=1)
    counts = {name: calls.count for name, calls in mix.operations.items()}
    assert (list(counts), sum(counts.values())) == (["select-only", "simple-update"], 400)
    assert 20 < counts["simple-update"] < 60
    assert rows(db, "SELECT count(*) FROM pgbench_history") == [
        (successes + counts["simple-update"],)
    ]
    assert mix.response_us.p50 >= mix.service_us.p50


def test_latency_covers_sleeps_and_the_timeout_ends_one(db):
    Path("short.sql").write_text("\\sleep 20 ms\nSELECT generate_series(1, 500);\n\\sleep 30ms")
    Path("long.sql").write_text("BEGIN; INSERT INTO log DEFAULT VALUES;\n\\sleep :n\nEND;")
    Path("no sql.sql").write_text("\\set m 1")
    files = ["short.sql", "long.sql", "no sql.sql"]
    done = run(db, file=files, define="n=31", clients=2, requests=15, seed=1)
    short, long, no_sql = done.operations.values()
    assert short.service_us.min >= 50_000
    assert short.rows == 500 * short.count
    assert (long.count, done.failures_by_sqlstate) == (0, {"57014": long.failed})
    assert no_sql.count == 15 - short.count - long.failed > 0
    assert rows(db) == []


def test_a_run_counts_retries_and_gives_up_where_a_part_has_committed(db):
    text = "BEGIN; SELECT conflict(2); COMMIT AND CHAIN; SELECT conflict(4); END;"
    done = run(db, text, requests=2)
    assert (done.status, done.succeeded, done.failed, done.retries) == ("failed", 1, 1, 2)


def test_a_mistake_in_an_expression_ends_the_run(db):
    done = run(db, "\\set n :n - 1\n\\set x 6 / :n", define="n=4", requests=100)
    assert (done.status, done.succeeded, done.failed) == ("failed", 3, 1)
    assert "s.sql, line 2: division by zero" in done.error


def test_every_transaction_has_its_level_behind_a_shared_pooler(db, pgbouncer):
    note = (
        "INSERT INTO log (a, b) VALUES"
        " (current_setting('transaction_isolation'), current_setting('statement_timeout'));"
    )
    text = f"{note} BEGIN; {note} END;\nBEGIN ISOLATION LEVEL READ COMMITTED; {note} END;"
    done = run(db, text, pooler="transaction", pool_size=2, clients=4, requests=20)
    counts = rows(db, "SELECT a, b, count(*) FROM log GROUP BY a, b ORDER BY a")
    assert counts == [("read committed", "30s", 20), ("serializable", "30s", 40)]
    assert "A script's own isolation level overrules --isolation: s.sql, line 2." in done.warnings
    headline, *others = run_report.as_text(done).splitlines()
    assert "(4 clients, script's own isolation, " in headline
    assert "Isolation: read-committed where a script sets it, and otherwise serializable" in others


def checked_script(conn, text, defined):
    script = Script("s", "s.sql", 1, text, reading.parse(text, "s.sql"))
    return checking.checked(conn, [script], defined)


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("SET synchronous_commit=off", True),
        ("set local synchronous_commit to 'off'", True),
        ("SELECT set_config('synchronous_commit', 'off', false)", True),
        ("SET synchronous_commit = :lax", True),
        ("SET synchronous_commit = :strict", False),
        ("SET synchronous_commit TO on", False),
        ("SELECT current_setting('synchronous_commit')", False),
    ],
)
def test_a_script_that_turns_durability_off_gets_a_warning(db, text, warned):
    defined = {"lax": "off", "strict": "remote_apply"}
    with database.connect(db.dsn) as conn:
        said = checking.warnings(conn, checked_script(conn, text, defined), defined, "simple")
    assert ["durability off" in line for line in said] == [True] * warned


def test_each_run_draws_other_values_unless_it_is_given_a_seed(db):
    text = "\\set k random(1, 1000000000000)\nINSERT INTO log (a) VALUES (:k);"
    first, second = run(db, text), run(db)
    again = run(db, seed=first.options["seed"])
    one, other, repeated = rows(db)
    assert one == repeated != other
    assert settings.differences(first, second) == settings.differences(first, again) == {}
    warned = [any("Leave out --seed" in line for line in r.warnings) for r in (first, again)]
    assert warned == [False, True]

    text = "SELECT 'insert' FROM log FOR UPDATE;\nSELECT conflict(0);\nUPDATE log SET a = b;"
    with database.connect(db.dsn) as conn:
        [warning] = checking.repeated_writes(conn, checked_script(conn, text, {}))
    assert warning.endswith("may write: s.sql, line 2; s.sql, line 3.")


def test_a_dictionary_of_definitions_is_refused_with_the_right_form(db):
    with pytest.raises(rowhop.RowhopError, match=r'as in \["NAME=VALUE"\]'):
        run(db, "SELECT :a", define={"a": 1})


def test_a_definition_that_pgbench_would_read_as_sql_gets_a_warning(db):
    text = "SELECT :column FROM log;\nSELECT FROM log WHERE a = :word AND id = :n;"
    defined = {"column": "id", "word": "hello", "n": "5"}
    with database.connect(db.dsn) as conn:
        scripts = checked_script(conn, text, defined)
        [warning] = checking.warnings(conn, scripts, defined, "prepared")
        assert warning.endswith("use -M simple: s.sql, line 1.")
        assert checking.warnings(conn, scripts, defined, "simple") == []


def test_a_comparison_notices_another_script_variable_or_index(db):
    text = "CREATE TEMP TABLE t (n int);\nINSERT INTO t VALUES (:n);"
    first = run(db, text, define="n=1")
    assert Path(first.folder, "scripts/s.sql").read_text() == text
    assert first.status == "complete"
    assert any("sent as text" in line and "s.sql, line 2." in line for line in first.warnings)
    with db.connect() as conn:
        conn.execute("CREATE INDEX by_a ON log (a)")
    second = run(db, f"{text} SELECT 1;", define=["n=1", "m=2"], file="s.sql@2")
    assert set(settings.differences(first, second)) == {
        *("script.files.s.checksum", "script.files.s.weight", "script.variables.m"),
        "sql.index by_a",
    }


def test_a_matrix_varies_a_script_with_new_seeds_and_resumes_until_it_has_changed(db):
    Path("plan").mkdir()
    Path("plan/add.sql").write_text(
        "\\set id random(1, 2000000000)\n"
        "INSERT INTO log VALUES (:id, :n, current_setting('work_mem'))"
    )
    plan = """workload = "script"
        repeats = 2
        run = {file = ["add.sql@2"], requests = 1, clients = 1}
        settings.work_mem = "7MB"
        vary.run.define = ["n=1", "n=2"]
    """
    Path("plan/m.toml").write_text(plan)
    command = ["matrix", Path("plan/m.toml").resolve(), "--out", Path("out").resolve()]
    db.rowhop(*command)
    db.rowhop(*command)
    counts = "SELECT a, b, count(*), count(DISTINCT id) FROM log GROUP BY a, b ORDER BY a"
    assert rows(db, counts) == [("1", "7MB", 2, 2), ("2", "7MB", 2, 2)]
    with Path("out/summary.csv").open() as summary:
        assert {line["vary_define"] for line in csv.DictReader(summary)} == {"n=1", "n=2"}
    Path("plan/add.sql").write_text("SELECT 1")
    assert "before it was changed" in db.rowhop(*command, status=2).stderr
    Path("plan/m.toml").write_text(f"{plan}\nload.layout = 'plain'")
    assert "has no load" in db.rowhop(*command, status=2).stderr
