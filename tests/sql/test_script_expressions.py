"""A script's expressions beside those of the real pgbench."""

import re
from random import Random

import numpy as np
import pytest

from rowhop.suites.script import draws, evaluation, expressions, values
from rowhop.suites.script.values import ScriptError
from tests.support.pgbench import pgbench

pytestmark = pytest.mark.any_server

DEFINED = {
    "default_seed": "-5432",
    "i": "+17",
    "d": "2.5e0",
    "yes": "Ye",
    "no": "of",
    "nothing": "NULL",
    "word": "abc",
    "huge": "9223372036854775808",
    "infinite": "-Infinity",
}
NUMBERS = "0 1 2 3 7 64 65 1000 4294967297 0.0 .5 1.5 2.5 3. 1e-3 1E18 1e308 :i :d pi()"
EDGES = "9223372036854775807 -9223372036854775808 -1 null :nothing :infinite :word :huge :unset"
TRUTHS = "true FALSE :yes :no Null"
SIGNS = "+ - * / % + - * / | # & << >>"
COMPARISONS = "= <> != < <= > >="
TESTS = ["isnull", "NOTNULL", "is null", "IS NOT NULL", "is true", "is not false"]
FUNCTIONS = {
    1: "double int exp ln sqrt hash hash_fnv1a hash_murmur2 least",
    2: "mod pow POWER hash hash_fnv1a hash_murmur2 permute least greatest",
    3: "permute least greatest",
}
BAD_DRAWS = [
    *("random(2, 1)", "random(-1, 9223372036854775806)", "random(true, 2)"),
    *("random_gaussian(1, 9, 1.99)", "random_exponential(1, 9, 0)"),
    *("random_zipfian(1, 9, 1.0009)", "random_zipfian(1, 9, 1000.1)"),
]
SURE_DRAWS = ["random(4.5, 3.5)", "random(null, 1)", "random_zipfian(5, 99, 1000)"]
DRAWS = [
    *("random(-3, 6)", "random(1, 100000)", "random(0, 6917529027641081856) % 3"),
    *("random_exponential(1, 10, 3.0)", "random_exponential(-50, 100000, 0.1)"),
    *("random_gaussian(1, 10, 2.0)", "random_gaussian(1, 100000, 5)"),
    *("random_zipfian(3, 12, 1.001)", "random_zipfian(1, 1000000, 1.07)"),
    "random_zipfian(1, 100, 2.5)",
]
SAMPLES = 10_000


def number(random, depth):
    """Parentheses are often left out, so that precedence decides."""

    def word(words):
        return random.choice(words.split())

    def inner():
        text = (truth if random.random() < 0.02 else number)(random, depth - 1)
        return f"({text})" if random.random() < 0.4 else text

    kind = random.random()
    if depth <= 0 or kind < 0.1:
        return word(EDGES if random.random() < 0.08 else NUMBERS)
    if kind < 0.55:
        return f"{inner()} {word(SIGNS)} {inner()}"
    if kind < 0.65:
        return f"{word('- + ~')} {inner()}"
    if kind < 0.7:  # pgbench reads a boolean's bytes as a double in abs.
        return f"abs(({inner()}) * 1)"
    if kind < 0.9:
        count = random.choice(list(FUNCTIONS))
        return f"{word(FUNCTIONS[count])}({', '.join(inner() for _ in range(count))})"
    branches = (
        f"WHEN {random.choice([truth, number])(random, depth - 1)} then {inner()}"
        for _ in range(random.randint(1, 2))
    )
    return f"case {' '.join(branches)} {random.choice(['', f'ELSE {inner()}'])} END"


def truth(random, depth):
    def inner():
        text = (number if random.random() < 0.05 else truth)(random, depth - 1)
        return f"({text})" if random.random() < 0.4 else text

    kind = random.random()
    if depth <= 0 or kind < 0.1:
        return random.choice(TRUTHS.split())
    if kind < 0.5:
        sign = random.choice(COMPARISONS.split())
        return f"{number(random, depth - 1)} {sign} {number(random, depth - 1)}"
    if kind < 0.75:
        return f"{inner()} {random.choice(['and', 'OR'])} {inner()}"
    if kind < 0.85:
        return f"not {inner()}"
    return f"{random.choice([truth, number])(random, depth - 1)} {random.choice(TESTS)}"


def ours(text, *, folded=False):
    """The value as pgbench's debug() prints it, or the kind of error."""
    variables = {name: value.encode() for name, value in DEFINED.items()} | {draws.STATE: 1}
    try:
        tree = expressions.parse(text)
    except ScriptError:
        return "refused"
    try:
        value = evaluation.compiled(tree, variables if folded else {}, "")(variables)
    except ScriptError:
        return "failed"
    kind = values.type_name(value)
    return kind if value is None else f"{kind} {values.as_text(value).decode()}"


def run_in_pgbench(dsn, script, *options):
    defined = [f"-D{name}={value}" for name, value in DEFINED.items()]
    return pgbench(*defined, "--random-seed=1", *options, dsn, script=script)


def refused_by_pgbench(dsn, text):
    return run_in_pgbench(dsn, f"\\if false\n\\set x {text}\n\\endif\n", "-t1")[0] == 1


def disagreements(dsn, texts):
    answers = {text: ours(text) for text in texts}
    refused, failed = (
        [text for text, answer in answers.items() if answer == kind]
        for kind in ("refused", "failed")
    )
    wrong = [text for text in refused if not refused_by_pgbench(dsn, text)]
    # An error ends a client, so each of these gets a client of its own.
    for batch in (failed[start : start + 40] for start in range(0, len(failed), 40)):
        lines = (f"\\if :client_id = {n}\n\\set x {t}\n\\endif\n" for n, t in enumerate(batch))
        _, said = run_in_pgbench(dsn, "".join(lines), "-t1", "-c", len(batch))
        wrong += [text for n, text in enumerate(batch) if f"client {n} aborted" not in said]
    good = [text for text in answers if text not in {*refused, *failed}]
    _, said = run_in_pgbench(dsn, "".join(f"\\set x debug({text})\n" for text in good), "-t1")
    theirs = re.findall(r"debug\(.*?\): (.*)", said)
    assert len(theirs) == len(good), (good[len(theirs)], said[-500:])
    return wrong + [
        (t, answers[t], it) for t, it in zip(good, theirs, strict=True) if answers[t] != it
    ]


def random_expressions(count, seed=1):
    random = Random(seed)
    return [random.choice([number, number, truth])(random, 1 + n % 4) for n in range(count)]


def test_random_expressions_give_the_values_and_errors_of_pgbench(server):
    texts = random_expressions(1200) + BAD_DRAWS + SURE_DRAWS
    kinds = {ours(text).split()[0] for text in texts}
    assert kinds == {"int", "double", "boolean", "null", "failed", "refused"}
    assert disagreements(server.dsn(), texts) == []
    assert [text for text in texts if ours(text, folded=True) != ours(text)] == []


def test_what_pgbench_cannot_parse_is_refused(server):
    texts = [
        *("", "1 +", "(1", "1 2", "1 < 2 < 3", "1;", "1 -- note", "x", "nope(1)", "abs()", ": i"),
        *("pi(1)", "hash(1, 2, 3)", "permute(1)", "least()", "1 is 2", "case 1 end", "'1'", "1e"),
        *("9223372036854775808", "1 -9223372036854775808", "1e999", "1e-999", "1 ~ 2", "0x10"),
    ]
    assert [text for text in texts if ours(text) != "refused"] == []
    assert [text for text in texts if not refused_by_pgbench(server.dsn(), text)] == []


def test_the_comparison_finds_a_remainder_that_follows_python(server, monkeypatch):
    monkeypatch.setitem(evaluation._FUNCTIONS, "%", lambda left, right: left % right)
    assert disagreements(server.dsn(), ["7 % 3", "-7 % 3"]) == [("-7 % 3", "int 2", "int -1")]


@pytest.fixture(scope="module")
def drawn_by_pgbench(server):
    script = "".join(f"\\set x debug({text})\n" for text in DRAWS)
    _, said = run_in_pgbench(server.dsn(), script, "-t", SAMPLES)
    numbers = np.array(re.findall(r": int (.*)", said), np.int64).reshape(SAMPLES, len(DRAWS))
    return dict(zip(DRAWS, numbers.T, strict=True))


def same_distribution(text, theirs):
    """By Kolmogorov and Smirnov's test, at a level of 0.001."""
    evaluate, variables = evaluation.compiled(expressions.parse(text), {}, ""), {draws.STATE: 7}
    samples = np.sort([theirs, [evaluate(variables) for _ in range(SAMPLES)]])
    first, second = (np.searchsorted(one, samples.ravel(), "right") for one in samples)
    return abs(first - second).max() / SAMPLES < 1.95 * (2 / SAMPLES) ** 0.5


@pytest.mark.parametrize("text", DRAWS)
def test_a_random_function_has_the_distribution_of_pgbench(drawn_by_pgbench, text):
    assert same_distribution(text, drawn_by_pgbench[text])


@pytest.mark.parametrize(
    ("text", "planted"),
    [
        ("random(-3, 6)", "random(-3, 5)"),
        ("random_exponential(1, 10, 3.0)", "random_exponential(1, 10, 3.5)"),
        ("random_gaussian(1, 100000, 5)", "random_gaussian(1, 100000, 4)"),
        ("random_zipfian(1, 1000000, 1.07)", "random_zipfian(1, 1000000, 1.1)"),
    ],
)
def test_a_slightly_wrong_distribution_is_found(drawn_by_pgbench, text, planted):
    assert not same_distribution(planted, drawn_by_pgbench[text])
