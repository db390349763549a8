"""Tags from each way in, a team's older index, and every kind of page on a phone."""

import re
import shutil

from playwright.sync_api import sync_playwright

import rowhop
from rowhop.report import document, run_report
from rowhop.results import index
from rowhop.studies.audit import disclosure
from rowhop.studies.audit.findings import Audit, Rule
from tests.conftest import unavailable
from tests.support import in_process
from tests.support.simulated_runs import example, typed


def test_tags_come_from_every_way_in_and_the_pages_fit_a_phone(db, monkeypatch):
    in_process.use(db, monkeypatch)
    rowhop.load("linkbench", nodes=200, max_degree=20, layout="plain")
    first = rowhop.run("linkbench", requests=50, tag=["commit=a=1", "by=me"], out="a")
    assert first.tags == {"commit": "a=1", "by": "me"}
    assert first.driver["processor"]
    (db.folder / "p.toml").write_text("requests = 50\ntag = ['commit=b']")
    in_process.command("linkbench", "run", "--config", "p.toml", "--out", "b")
    (db.folder / "m.toml").write_text(
        "workload = 'linkbench'\nrepeats = 1\n[run]\nrequests = 50\ntag = ['commit=c']"
    )
    in_process.command("matrix", "m.toml", "--out", "m")
    lines = in_process.as_json("trend", "--by", "commit", "--out", ".")["lines"]
    assert sorted(p["name"] for line in lines for p in line["points"]) == ["a=1", "b", "c"]
    in_process.command("compare", "a", "b", "--out", ".")
    in_process.command("report", "a", "--format", "html")

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("Chromium is not installed", "chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.set_viewport_size({"width": 390, "height": 700})
        scrolling = "[...document.querySelectorAll('html, .wide')].filter(e => e.scrollWidth > 390)"
        for name in ("comparison.html", "trend.html", "m/report.html", "a/report.html"):
            page.goto((db.folder / name).as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert page.evaluate(f"{scrolling}.length") == 0, name
        page.locator("input").first.check()
        assert page.evaluate(f"{scrolling}.length") == 1


def test_a_role_that_cannot_upgrade_a_teams_index_still_uses_it(db):
    host, role = re.search(r"host=(\S+)", db.dsn)[1], f"{db.name}_member"
    owner, member = (f"postgresql://{user}@/{db.name}?host={host}" for user in ("rowhop", role))
    [run] = typed([example(tags={"commit": "a"})])
    assert index.remember(run, owner) is None
    db.sql(f"ALTER TABLE rowhop_runs DROP COLUMN result; CREATE ROLE {role} LOGIN")
    db.sql(f"GRANT SELECT, INSERT, DELETE ON rowhop_runs, rowhop_index TO {role}")
    for url, tags in ((member, {}), (owner, run.tags), (member, run.tags)):
        assert index.remember(run, url) is None
        assert [row["tags"] for row in in_process.as_json("runs", "--index", url)["runs"]] == [tags]


def test_a_report_folds_the_notes_and_shows_every_other_warning():
    shown = [
        "The SQL of IS1 has not been validated on this load.",
        "The mix is partial (--only).",
        "Durability is off on the server (fsync), so writes look fast.",
        "Failed operations: 3, such as IS1.",
        "A warning of a benchmark that is not the kit's.",
    ]
    notes = ["The data is below SF1 (about SF0.1).", "The graph is not fresh: 1 earlier run(s)."]
    [run] = typed([example(warnings=[*notes, *shown])])
    above, folded = document.as_html(run_report.as_page(run)).split("<details>")[:2]
    assert re.findall('<p class="warning">(.*)</p>', above.replace("&#39;", "'")) == shown
    assert all(note in folded for note in notes)


def test_an_audit_opens_with_whether_it_passed():
    def opening(status, error=None):
        rules = [Rule("Scale", "SF30", "not met", "SF1")]
        audit = Audit.model_construct(status=status, error=error, validation=None, checklist=rules)
        return disclosure.opening(audit).text

    assert re.match(
        r"The audit PASSED.*No answer was validated.*1 are not met", opening("complete")
    )
    assert opening("failed", "ACID failed.") == "The audit FAILED. ACID failed."
    assert "did not pass" in opening("interrupted")
