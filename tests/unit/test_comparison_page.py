"""A comparison's pages, what moved, and how many repeats would settle it."""

import json
from dataclasses import replace
from random import Random

import pytest

from rowhop.report import changes, comparison_page, moved
from rowhop.report.comparison import to_settle
from rowhop.results import gate, plans, repeats
from rowhop.results.comparison import Change
from tests.support.in_process import as_json, command
from tests.support.simulated_runs import TEN, compared, simulated


def runs(seed, count=3, spread=0.01, fields=None, **factors):
    random = Random(seed)
    speeds = [1 + spread * (number % 3 - 1) for number in range(count)]
    return [simulated(random, speed, only=TEN, **factors) | (fields or {}) for speed in speeds]


def posting(comparison):
    return comparison_page.Posting([(comparison, gate.judge(comparison, None))], "rowhop ab snb")


def saved(folder, records):
    for number, record in enumerate(records):
        (folder / str(number)).mkdir(parents=True)
        (folder / str(number) / "run.json").write_text(json.dumps(record))
    return folder


def waiting(share, samples):
    sampling = {"looks": samples, "samples": samples, "idle_in_transaction": 0, "step_s": 1}
    waits = {"CPU": 1 - share, "LWLock:WALWrite": share}
    rate = {"attempted": 15_000, "duration_s": 10}
    return rate | {"waits": waits, "sampling": sampling | {"over_time": {}}}


def test_compare_writes_both_pages_with_text_as_text_and_no_password(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unproven = "The SQL of IS1 has not been validated on this load"
    before = saved(tmp_path / "a", runs(1))
    after = saved(tmp_path / "<b>", runs(2, fields={"warnings": [unproven]}, IS1=2))
    words = ["compare", before.name, after.name, "--index", "postgresql://me:s3cret@/none"]
    _, printed = command(*words, "--format", "md", "--out", "o")
    page, markdown = ((tmp_path / f"o/comparison.{kind}").read_text() for kind in ("html", "md"))
    assert printed.strip() == markdown.strip()
    assert "rowhop compare a '<b>'" in markdown
    assert "SNB: &lt;b&gt; against a" in page
    for shown in (page, markdown, command(*words)[1]):
        assert "s3cret" not in shown
        for expected in ("IS1 (+", unproven, "not LDBC Benchmark Results"):
            assert expected in " ".join(shown.split())
    [found] = as_json(*words)["comparisons"]
    assert found["moved"] == []
    assert [one["name"] for one in found["repeats_needed"]] == [
        one["name"] for one in found["unjudged"]
    ]


@pytest.mark.parametrize(
    ("change", "interval", "verdict", "words"),
    [
        (-0.02, (-0.03, -0.012), "no change", "slightly slower than before: throughput -2.0%"),
        (0.002, (-0.008, 0.012), "no change", "as fast as before, within 5%"),
        (0.2, (0.19, 0.21), "faster", "faster than before: throughput +20.0% (+19.0% to +21.0%)"),
        (0.02, (-0.1, 0.15), "inconclusive", "not settled"),
    ],
)
def test_the_sentence_says_how_sure_and_how_large(change, interval, verdict, words):
    rate = Change("throughput", "ops/s", 100, 100 * (1 + change), change, interval, verdict)
    comparison = replace(compared(runs(1), runs(2)), changes=[rate], overall=[])
    for show in (comparison_page.as_text, comparison_page.as_markdown, comparison_page.as_html):
        assert words in show(posting(comparison))


def test_faster_is_to_the_right_for_throughput_and_for_times():
    comparison = compared(runs(1), runs(2, throughput=2, IS1=2, IS2=0.5))
    drawn = changes.chart([comparison.throughput, *changes.ranked(comparison)])
    rows = {row.name: row for row in drawn.rows}
    assert rows["IS1"].high < 0.5 < min(rows["throughput"].low, rows["IS2"].low)
    lines = {line.split()[0]: line for line in changes.as_text(drawn).splitlines()}
    assert lines["IS1"].index("o") < lines["IS1"].index("|") < lines["IS2"].index("o")


def test_a_wait_that_a_version_spells_otherwise_has_not_moved():
    before = waiting(0.6, 1000)
    after = json.loads(json.dumps(before).replace("WALWrite", "WalWrite"))
    assert after != before
    assert moved.ranked(compared(runs(1, fields=before), runs(2, fields=after))) == []


def test_what_moved_is_ranked_and_noise_is_left_out():
    cost = runs(1)[0]["cost"] | {"server_cpu_us": 200, "wal_bytes": 1000, "client_cpu_us": 100}
    more = cost | {"server_cpu_us": 230, "wal_bytes": 1400, "client_cpu_us": 104}
    before = runs(1, fields=waiting(0.1, 1000) | {"cost": cost})
    after = runs(2, fields=waiting(0.6, 1000) | {"cost": more})
    ranked = moved.ranked(compared(before, after))
    assert [each.name for each in ranked] == ["LWLock:WALWrite", "server_cpu_us", "wal_bytes"]
    assert "rose from about 67 to 400 µs for each operation" in ranked[0].text
    before[0]["cost"] = cost | {"server_cpu_us": 231, "wal_bytes": None}
    few = [[run | waiting(s, 4) for run in side] for side, s in ((before, 0.25), (after, 0.5))]
    assert moved.ranked(compared(*few)) == []
    assert "WAL" in moved.unknown(compared(*few))


def test_a_changed_operation_shows_its_plans_and_each_side_its_limit(tmp_path):
    sides = []
    for name, step, factor in (("a", "Index Scan using i on t", 1), ("b", "Seq Scan on t", 3)):
        (folder := tmp_path / name).mkdir()
        (folder / plans.NAME).write_text(plans.as_text({"IS1": [f"{step}  (cost=1..2)"]}))
        fields = {"folder": str(folder), "bottleneck": {"kind": "cpu", "text": f"Limit {name}."}}
        sides.append(runs(factor, fields=fields, IS1=factor))
    page = posting(compared(*sides))
    assert 'Only after has "Seq Scan on t"' in comparison_page.as_markdown(page)
    assert "- before: Limit a.\n- after: Limit b." in comparison_page.as_markdown(page)
    assert "Seq Scan on t  (cost=1..2)" in comparison_page.as_html(page)


def test_of_dozens_of_settings_the_markdown_keeps_those_that_were_chosen():
    def server(value):
        settings = dict.fromkeys([*(f"default_{n}" for n in range(40)), "zeta"], value)
        return {
            "server": runs(1)[0]["server"] | {"settings": settings, "changed_settings": ["zeta"]}
        }

    page = posting(compared(runs(1, fields=server("1")), runs(2, fields=server("2"))))
    markdown = comparison_page.as_markdown(page)
    assert "zeta: 1 -> 2\n40 more settings differ" in markdown
    assert "default_39" in comparison_page.as_html(page)


def needed_for_throughput(count, spread, **factors):
    comparison = compared(runs(1, count, spread), runs(2, count, spread, **factors))
    needed = repeats.needed(comparison, gate.judge(comparison, 0.1))
    return needed and {one.name: one.repeats for one in needed}.get("throughput", "settled")


def test_the_foreseen_repeats_settle_it_and_fewer_do_not():
    foreseen = needed_for_throughput(6, 0.12)
    assert 6 < foreseen <= 20
    assert needed_for_throughput(foreseen + 1, 0.12) in ("settled", [])
    assert isinstance(needed_for_throughput(foreseen - 3, 0.12), int)


def test_it_says_when_no_number_of_repeats_can_be_given():
    assert needed_for_throughput(3, 0.4, throughput=0.92) is None
    assert "more than 50 for throughput" in next(
        to_settle([repeats.Needed("throughput", "", None)])
    )
    comparison = compared(runs(1, 2), runs(2, 2))
    assert "first make 3" in next(to_settle(repeats.needed(comparison, gate.judge(comparison, 0))))
