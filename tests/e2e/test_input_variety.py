"""Runs record how varied their arguments were, and warn if they were not."""

import pytest


@pytest.mark.parametrize("workload", ["traverse", "ssca"])
def test_distinct_sources_are_recorded_and_too_few_are_warned_of(network, workload):
    if workload == "ssca":
        network.rowhop("ssca", "load", "--scale", 6)
    for sources, warned in [(1, True), (10, False)]:
        record = network.json(workload, "run", "--requests", 20, "--sources", sources)
        assert set(record[workload]["distinct_sources"].values()) == {sources}
        assert any("Too few distinct sources" in text for text in record["warnings"]) == warned
