"""Names LDBC's other data sets, by files that those of Interactive v1 never have."""

import re
from collections.abc import Iterable
from pathlib import Path

from rowhop_core.errors import InputError

_GET_V1 = (
    "Get a data set for Interactive v1, from the Hadoop Datagen: its name is like "
    "social_network-sf1-CsvMergeForeign-StringDateFormatter."
)
# The first that fits counts.
_KINDS = {
    r"(Company|University|Continent)\.csv.*": (
        f"data for LSQB, LDBC's subgraph queries, which has ids but no texts or dates. {_GET_V1}"
    ),
    r".+\.e(\.\w+)?|.+-e\.parquet": (
        "a Graphalytics graph, which has only vertices and edges. Its .e file loads with "
        "`rowhop ssca load --edges`."
    ),
    r"interactive-\d+[ab]?\.parquet|(.*/)?(inserts|deletes)/[A-Za-z_]+\.parquet": (
        f"data for SNB Interactive v2, whose operations differ from those of v1. {_GET_V1}"
    ),
    r"bi-\d+[ab]?\.csv": f"parameters of SNB's BI workload. {_GET_V1}",
    r"part-.*\.(csv|parquet).*|(.*/)?initial_snapshot/.*|Person_studyAt_University\b.*": (
        f"output of the Spark Datagen, made for SNB's BI workload and Interactive v2. {_GET_V1}"
    ),
}


def refuse(top: Path, files: Iterable[Path]) -> None:
    """Raise if these files below `top` show it to be one of them."""
    names = {name for file in files for name in (file.name, file.as_posix())}
    if any(name.lower().startswith("person_studyat_organisation") for name in names):
        return  # Only v1 has that table.
    for pattern, what in _KINDS.items():
        if any(map(re.compile(pattern).fullmatch, names)):
            raise InputError(f"{top} holds {what}")
