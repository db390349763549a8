"""`rowhop snb`: load, validate, explain and reset."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from rowhop.config.models import RunOptions
from rowhop.report import text
from rowhop.suites.snb import data_commands as snb_data
from rowhop.suites.snb import notice
from rowhop.suites.snb import run_commands as snb_run
from rowhop.suites.snb.checks import explain as explaining
from rowhop.suites.snb.checks import validate as validation
from rowhop.terminal import options
from rowhop.terminal.console import Reporter, show
from rowhop.terminal.options import PATH
from rowhop_core import database
from rowhop_loader.snb import load as loading
from rowhop_loader.snb import reset as resetting
from rowhop_loader.snb import sizes
from rowhop_loader.snb.tables import SCHEMA

_MISMATCHES_IN_JSON = 1000


@click.group(commands=[snb_data.generate, snb_data.fetch, snb_run.run, snb_run.search])
def snb() -> None:
    """The workload derived from LDBC SNB Interactive v1."""


@snb.command()
@click.argument("path", type=PATH)
@options.loading
@snb_run.inputs
@options.common
def load(path: Path, dsn: str | None, as_json: bool, **chosen: Any) -> None:
    """Load a Datagen folder or .tar.zst archive.

    The update streams and parameters found with it are remembered for later runs.
    """
    reporter, request = Reporter(), loading.LoadRequest(path, **chosen)
    server = options.resolve_dsn(dsn, reporter)
    request = replace(request, free_bytes=options.room(dsn))
    loaded = loading.load(server, request, reporter)
    record, source = loaded.manifest, loaded.manifest.source
    factor = sizes.scale_factor(record.rows["persons"], synthetic=source["synthetic"])
    document = {
        "seconds": round(loaded.seconds, 3),
        "rows": record.rows,
        "steps": record.steps,
        "layout": record.layout,
        "scale_factor": factor,
        "source": source,
        "synthetic": source["synthetic"],
        "notice": notice.NOT_LDBC_RESULTS,
    }
    ranges = f", ranges by {source['ranges_by']}" if source["ranges_by"] else ""
    lines = [
        f"Loaded {sum(record.rows.values()):,} rows in {loaded.seconds:.1f} s: SF{factor:g}, "
        f"{source['serializer']}, {source['date_formatter']}; {record.layout}{ranges}.",
        *text.counts(record.rows),
        f"Update streams: {source['updates'] or 'none found; a run will need --updates'}",
        f"Parameters: {source['parameters'] or 'none found; a run will need --parameters'}",
        notice.short(synthetic=source["synthetic"]),
    ]
    show(document, "\n".join(lines), as_json=as_json)


@snb.command()
@click.argument("file", type=PATH)
@options.calling
@options.common
def validate(file: Path, dsn: str | None, as_json: bool, **calling: Any) -> int:
    """Replay a validation file in the official format."""
    reporter = Reporter(show_steps=False)
    details: list[dict[str, object]] = []

    def on_mismatch(mismatch: validation.Mismatch) -> None:
        row, field, expected, actual = mismatch.difference
        place = f"row {row}, {field}" if row else field
        values = (json.dumps(value, ensure_ascii=False) for value in (expected, actual))
        line = f"line {mismatch.line}: {mismatch.operation}: {place}: "
        (reporter.note if as_json else reporter.result)(
            line + "expected {}, got {}".format(*values)
        )
        if len(details) < _MISMATCHES_IN_JSON:
            located = {"line": mismatch.line, "operation": mismatch.operation}
            details.append(located | mismatch.difference._asdict())

    dsn, chosen = options.resolve_dsn(dsn, reporter), RunOptions(clients=1, **calling)
    result = validation.validate(dsn, chosen, file, reporter, on_mismatch)
    checked, mismatches = result.checked.total(), result.mismatches.total()
    document = {
        "checked": checked,
        "mismatches": mismatches,
        "lacking": result.lacking,
        "operations": {
            name: {"checked": count, "mismatches": result.mismatches[name]}
            for name, count in result.checked.items()
        },
        "first_mismatches": details,
        "pooler": asdict(result.route),
        "queries": result.own_queries,
        "synthetic": result.synthetic,
        "notice": notice.NOT_LDBC_RESULTS,
    }
    lines = [
        f"Validation {'FAILED' if mismatches else 'passed'}: "
        f"{checked:,} checked, {mismatches:,} mismatch{'' if mismatches == 1 else 'es'}.",
        f"The file lacks, and so does not check: {', '.join(result.lacking)}."
        if result.lacking
        else "The file covers all 29 operations.",
        *(f"{name} ran your own SQL." for name in result.own_queries),
        *text.describe_pooler(asdict(result.route)),
        notice.short(synthetic=result.synthetic),
    ]
    show(document, "\n".join(lines), as_json=as_json)
    return 1 if mismatches else 0


@snb.command()
@click.argument("operation")
@click.argument("values", nargs=-1)
@click.option(
    "--row",
    type=click.IntRange(1, 2**31),
    default=1,
    show_default=True,
    help="Which of the data set's own parameters to use.",
)
@click.option("--parameters", type=PATH, help="The folder of substitution parameters.")
@options.queries
@options.common
def explain(dsn: str | None, as_json: bool, **chosen: Any) -> None:
    """Show the plans inside an operation's routine, such as IC5, as they ran.

    VALUES are its arguments, spelt as in Datagen's files. An insert is rolled back.
    """
    request = explaining.ExplainRequest(**chosen)
    found = explaining.explain(options.resolve_dsn(dsn, Reporter()), request)
    lines = [found.call, *found.plans, f"{found.rows:,} row(s). Measuring slows these plans down."]
    lines += [notice.SYNTHETIC] * found.synthetic
    show(asdict(found), "\n\n".join(lines), as_json=as_json)


@snb.command()
@options.common
def reset(dsn: str | None, as_json: bool) -> None:
    """Remove every row added since the load."""
    reporter = Reporter()
    dsn = options.resolve_dsn(dsn, reporter)
    with database.exclusive(dsn, SCHEMA) as conn:
        done = resetting.reset(conn, dsn, reporter)
    document = {"seconds": round(done.seconds, 3), "removed": done.removed, "steps": done.steps}
    summary = (
        f"Removed {sum(done.removed.values()):,} rows in {done.seconds:.1f} s. "
        "The data is as it was loaded."
    )
    show(document, summary, as_json=as_json)
