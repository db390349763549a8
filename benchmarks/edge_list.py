"""Load time of an edge list, beside that of the same graph when it is generated.

python -m benchmarks.edge_list [--scale 19]
"""

import gzip
import tempfile
from pathlib import Path

import click

from benchmarks import figures, stage
from benchmarks.figures import short
from rowhop_core.home import home
from rowhop_loader.ssca.rmat import Rmat

_DATABASE = "edge_list"
_EDGES_PER_BATCH = 1 << 16


def _write(graph: Rmat, path: Path, id_prefix: str) -> None:
    with gzip.open(path, "wt", compresslevel=1) as file:
        for at in range(0, graph.edges, _EDGES_PER_BATCH):
            columns = graph.draw(range(at, min(at + _EDGES_PER_BATCH, graph.edges)))
            edges = zip(*(column.tolist() for column in columns), strict=True)
            file.writelines(f"{id_prefix}{s}\t{id_prefix}{t}\t{w}\n" for s, t, w in edges)


@click.command(help=__doc__)
@click.option("--scale", type=click.IntRange(min=1), default=19, show_default=True)
def main(scale: int) -> None:
    graph = Rmat(scale)
    rows: list[list[object]] = [[f"{graph.edges:,} edges", "load, s", "edges/s", "loader, MiB"]]
    with stage.opened(home() / "benchmarks") as server, tempfile.TemporaryDirectory() as folder:
        numbers, names = Path(folder, "numbers.txt.gz"), Path(folder, "names.txt.gz")
        _write(graph, numbers, "")
        _write(graph, names, "user")
        for title, options in {
            "generated": ("--scale", scale),
            "numbers, gzip": ("--edges", numbers),
            "text ids, gzip": ("--edges", names),
        }.items():
            load = server.rowhop("ssca", "load", *options, on=_DATABASE)
            measured = [load.seconds, graph.edges / load.seconds, max(load.memory_mb)]
            rows.append([title, *map(short, measured)])
            server.drop(_DATABASE)
    figures.table(rows)


if __name__ == "__main__":
    main()
