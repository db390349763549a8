"""`rowhop snb`: load, validate, run and reset."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from rowhop.checks import validate as validation
from rowhop.cli import options, snb_data
from rowhop.cli.console import Reporter, show, show_run
from rowhop.cli.options import PATH, Number
from rowhop.config.home import home
from rowhop.config.models import HIGHEST_RATE, RunOptions, SnbOptions
from rowhop.report import text
from rowhop.runner import snb as runner
from rowhop.workloads.snb import notice, scale
from rowhop_loader import database
from rowhop_loader.snb import load as loading
from rowhop_loader.snb import reset as resetting
from rowhop_loader.snb import sizes
from rowhop_loader.snb.tables import SCHEMA

_MISMATCHES_IN_JSON = 1000

_inputs = options.together(
    click.option("--updates", type=PATH, help="The folder of update streams."),
    click.option("--parameters", type=PATH, help="The folder of substitution parameters."),
)


@click.group(commands=[snb_data.generate, snb_data.fetch])
def snb() -> None:
    """The workload derived from LDBC SNB Interactive v1."""


@snb.command()
@click.argument("path", type=PATH)
@options.loading
@_inputs
@options.common
def load(path: Path, dsn: str | None, as_json: bool, **chosen: Any) -> None:
    """Load a Datagen folder or .tar.zst archive.

    The update streams and parameters found with it are remembered for later runs.
    """
    reporter = Reporter()
    request = loading.LoadRequest(path, home() / "data", **chosen)
    loaded = loading.load(options.resolve_dsn(dsn, reporter), request, reporter)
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
        "synthetic": result.synthetic,
        "notice": notice.NOT_LDBC_RESULTS,
    }
    lines = [
        f"Validation {'FAILED' if mismatches else 'passed'}: "
        f"{checked:,} checked, {mismatches:,} mismatch{'' if mismatches == 1 else 'es'}.",
        f"The file lacks, and so does not check: {', '.join(result.lacking)}."
        if result.lacking
        else "The file covers all 29 operations.",
        *text.describe_pooler(asdict(result.route)),
        notice.short(synthetic=result.synthetic),
    ]
    show(document, "\n".join(lines), as_json=as_json)
    return 1 if mismatches else 0


@snb.command()
@click.option(
    "--max-speed", is_flag=True, help="Keep the order and the mix, but no clock (default)."
)
@click.option("-R", "--rate", type=Number(high=HIGHEST_RATE), help="Operations a second.")
@click.option("--tcr", type=Number(1e-12, 1e6), help="Time compression ratio; smaller is faster.")
@options.running
@_inputs
@click.option(
    "--only", metavar="OPS", help="Such as IC1,IC2,IS1, or complex, short, reads, inserts."
)
@click.option("--scale", type=Number(), help="Refuse to run unless the data has this scale factor.")
@click.option(
    "--frequencies",
    type=click.Choice(list(scale.SCALES)),
    help="Use this scale factor's read frequencies.  [default: the data's, or SF1's below that]",
)
@click.option(
    "--update-interleave",
    "update_interleave_ms",
    type=click.IntRange(min=1),
    help="Simulated ms between updates.  [default: from updateStream.properties]",
)
@click.option(
    "--dissipation",
    type=Number(0.01, 1),
    default=SnbOptions.dissipation,
    show_default=True,
    help="How fast a walk of short reads dies out.",
)
@options.common
@click.pass_context
def run(context: click.Context, /, dsn: str | None, as_json: bool, **chosen: Any) -> int:
    """Run the Interactive workload and report its latencies."""
    pace = options.one_of(context, "max_speed", "rate", "tcr")
    chosen |= {name: None for name in ("rate", "tcr") if name != pace}
    workload = SnbOptions(**{name: chosen[name] for name in SnbOptions.__dataclass_fields__})
    reporter = Reporter(show_steps=False)
    record = runner.run(
        options.resolve_dsn(dsn, reporter), options.run_options(chosen), workload, reporter
    )
    return show_run(record, as_json=as_json)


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
