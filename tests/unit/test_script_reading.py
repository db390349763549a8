"""Reading pgbench scripts: what is understood, and what is refused with its line."""

import pickle
from contextlib import suppress
from random import Random

import pytest

from rowhop.suites.script import draws, evaluation, reading
from rowhop.suites.script.program import Pipeline, Query
from rowhop.suites.script.values import ScriptError
from rowhop_core.errors import InputError

SAMPLE = """-- a note; with :colons
\\set id 1 + \\
    permute(random_zipfian(1, 10, 1.5), 10) * CASE WHEN :a IS NULL THEN -2.5 ELSE 3 END
\\if :id > 2 and not false
SELECT ';', "a;b", $x$ ; \\ $x$, E'\\';' /* ; /* :no */ */, :id::text \\; SELECT 2 AS b \\gset p_
\\elif 1
\\sleep 10 ms
\\else
\\startpipeline
CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2); -- it's done
\\syncpipeline
\\endpipeline
\\endif
"""


def test_only_a_semicolon_outside_quotes_comments_and_parentheses_ends_a_statement():
    queries = [one for one in reading.parse(SAMPLE, "s") if isinstance(one, Query)]
    assert [[(sql.line, sql.numbered()) for sql in one.statements] for one in queries] == [
        [
            (5, "SELECT ';', \"a;b\", $x$ ; \\ $x$, E'\\';' /* ; /* :no */ */, $1::text"),
            (5, "SELECT 2 AS b"),
        ],
        [(10, "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)")],
    ]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("SELECT 1;\n\\shell ls", 2, "shell is not supported"),
        ("\\if false\n\\SetShell x ls\n\\endif", 2, "setshell is not supported"),
        ("\\set x \\\n 1\n\\timing", 3, "none of the supported commands"),
        ("\n\nCOPY t FROM STDIN;", 3, "COPY"),
        ("SELECT 1;\nSELECT 'a;\n", 2, "never closed"),
        ("SELECT 1;\n/* /* */", 2, "never closed"),
        ("\\set x 1\n\\gset", 2, "must follow a SQL statement"),
        ("\\startpipeline\nSELECT 1 \\aset\n\\endpipeline", 2, "in a pipeline"),
        ("\\startpipeline\nSELECT 1;", 1, "has no .endpipeline"),
        ("\\syncpipeline", 1, "has no .startpipeline"),
        ("\\if 1\n\\if 2\n\\endif\n", 1, "has no .endif"),
        ("\\if 1\n\\else\n\\elif 2\n\\endif", 3, "after the .else"),
        ("\\if 1\n\\endif 1", 2, "takes no argument"),
        ("\\sleep 1.5 s", 1, "whole number"),
        ("\\set 1x 1", 1, "not a variable's name"),
        ("\\set x randum(1, 2)", 1, "did you mean random"),
        ("\\set x " + "(" * 500_000, 1, "levels deep"),
        ("\\set x 1" + " + 1" * 200_000, 1, "levels deep"),
        ("\\set x " + "- not " * 100_000, 1, "levels deep"),
        ("\\set x " + "9" * 500_000, 1, "out of range"),
        ("SELECT " + "".join(f"$a{n}$ " for n in range(50_000)), 1, "never closed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_script_is_refused_with_its_line(text, line, cause):
    with pytest.raises(InputError, match=f"^s.sql, line {line}: .*{cause}"):
        reading.parse(text, "s.sql")


def test_damaged_scripts_raise_only_input_errors():
    random, accepted = Random(1), 0
    parts = [*"\\;:'\"()[],.$\n\0é\N{LATIN SMALL LETTER LONG S}²-", "/*", "1e", *SAMPLE.split(" ")]
    for _ in range(3000):
        text = SAMPLE
        for _ in range(random.randint(1, 4)):
            at, cut = random.randrange(len(text) + 1), random.choice([0, 0, 1, 5, 40])
            text = text[:at] + random.choice(["", random.choice(parts)]) + text[at + cut :]
        with suppress(InputError):
            commands = reading.parse(text, "s")
            assert pickle.loads(pickle.dumps(commands)) == commands
            accepted += 1
            for command in (one for one in commands if not isinstance(one, Query | Pipeline)):
                evaluate = evaluation.compiled(command.expression, {}, "")
                with suppress(ScriptError):
                    evaluate({draws.STATE: 1, "a": b"1", "id": 3})
    assert 300 < accepted < 2700


def test_the_deepest_expression_can_reach_a_worker_and_be_evaluated():
    [command] = pickle.loads(pickle.dumps(reading.parse("\\set x :a" + " + 1" * 100, "s")))
    assert evaluation.compiled(command.expression, {}, "")({"a": 1}) == 101


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path, line_end):
    (tmp_path / "a.sql").write_text(SAMPLE)
    (tmp_path / "b.sql").write_text(SAMPLE, "utf-8-sig", newline=line_end)
    first, second = reading.read_all([tmp_path / "a.sql", tmp_path / "b.sql"])
    assert (first.commands, first.checksum) == (second.commands, second.checksum)


def test_files_give_names_and_weights(tmp_path):
    def read(*names):
        return [(s.name, s.weight) for s in reading.read_all([tmp_path / name for name in names])]

    for name in ("a.sql", "a.txt", "me@home.v2.sql"):
        (tmp_path / name).write_text(";")
    (tmp_path / "empty.sql").write_text("-- nothing\n")
    (tmp_path / "huge.sql").write_text(";" * 2**21)
    assert read("a.sql@3", "a.txt@0", "me@home.v2.sql") == [("a", 3), ("me@home.v2", 1)]
    for names, cause in [
        ((), "no script"),
        (("a.sql", "a.txt"), "both be the operation a"),
        (("a.sql@0",), "weight 0"),
        (("a.sql@-1",), "whole number"),
        (("none.sql",), "Cannot read"),
        (("empty.sql",), "no commands"),
        (("huge.sql",), "larger than 1 MiB"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(*names)
