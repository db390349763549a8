"""What must hold of every run, whatever the workload."""

import json
from collections import Counter
from pathlib import Path

from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader

from rowhop.results.latency import HIGHEST_US


def finish(process, status):
    out, err = process.communicate(timeout=90)
    assert (process.returncode, "Traceback" in err) == (status, False), err
    record = json.loads(out)
    assert_adds_up(record)
    return record


def assert_adds_up(record):
    folder, operations = Path(record["folder"]), record["operations"]
    assert json.loads((folder / "run.json").read_text()) == record
    assert record["attempted"] == record["succeeded"] + record["failed"]
    for total, own in [("succeeded", "count"), ("failed", "failed"), ("retries", "retries")]:
        assert record[total] == sum(operation[own] for operation in operations.values())
    logged = Counter()
    reader = HistogramLogReader(folder / "latency.hlog", HdrHistogram(1, HIGHEST_US, 3))
    while interval := reader.get_next_interval_histogram():
        logged[interval.get_tag()] += interval.get_total_count()
    reader.close()
    assert logged == {name: own["count"] for name, own in operations.items() if own["count"]}
