"""Runs are grouped by what shapes the measurement."""

import copy
import json

import pytest

from rowhop.results import comparison, settings
from rowhop_core.errors import InputError
from tests.release.stored import RELEASES
from tests.support.simulated_runs import compared, example, typed


def changed(run, **values):
    """A copy, where a name such as `a__b` stands for `run["a"]["b"]`."""
    run = copy.deepcopy(run)
    for name, value in values.items():
        *outer, last = name.split("__")
        part = run
        for key in outer:
            part = part[key]
        part[last] = value
    return run


def differences(run, **values):
    return list(compared([run], [changed(run, **values)]).differences)


def side_ids(runs):
    numbered = [run | {"run_id": str(number)} for number, run in enumerate(runs)]
    return [[int(run.run_id) for run in side.runs] for side in comparison.sides_of(typed(numbered))]


@pytest.fixture
def stored(tmp_path):
    folder = RELEASES[0].unpack(tmp_path, "runs") / "runs" / "linkbench"
    return json.loads((folder / "run.json").read_text()) | {"folder": str(folder)}


def test_runs_are_grouped_by_their_settings_and_other_data_is_flagged():
    runs = [example(run_id=str(number)) for number in range(4)]
    assert side_ids(runs) == [[0, 1], [2, 3]]
    assert "the first half" in comparison.compare(*comparison.sides_of(typed(runs))).warnings[0]
    for run in runs[1::2]:
        run["options"]["clients"] = 99
        run["data"]["fingerprint"]["person"] = "other"
    found = comparison.compare(*comparison.sides_of(typed(runs)))
    assert (list(found.other.runs), list(found.differences)) == (typed(runs[1::2]), ["clients"])
    assert "The data differs" in found.warnings[0]
    with pytest.raises(InputError, match="no repeat of itself"):
        comparison.sides_of(typed([runs[0], runs[0]]))


def test_a_reset_and_expectations_are_no_difference(stored):
    expectations = {"reset": True, "nodes": 1000, "profile": "paper"}
    reset = changed(stored, **{f"linkbench__options__{k}": v for k, v in expectations.items()})
    warnings = compared([stored, reset], [stored]).warnings
    assert not [warning for warning in warnings if "differ" in warning]
    assert differences(stored, linkbench__options__rate=7) == ["linkbench.options.rate"]


def test_an_option_that_a_run_lacks_counts_as_its_default(stored):
    assert differences(stored, options__from_a_later_version=1) == []
    del stored["options"]["max_tries"]
    assert differences(stored, options__max_tries=100) == []
    assert differences(stored, options__max_tries=1) == ["max_tries"]
    assert differences(changed(stored, options__duration_s=10**7), options__duration_s=None) == []


def test_a_server_setting_that_a_run_lacks_counts_only_if_it_would_have_listed_it(stored):
    assert differences(stored, server__settings__enable_sort="off") == [
        "server.settings.enable_sort"
    ]
    later = {"data_checksums": "on", "enable_sort": "on", "shared_preload_libraries": "citus"}
    newer = {
        "server__settings": stored["server"]["settings"] | later,
        "server__changed_settings": ["shared_preload_libraries", "work_mem"],
    }
    assert differences(stored, **newer) == []
    newer["server__settings"]["enable_sort"] = "off"
    newer["server__changed_settings"].append("enable_sort")
    assert differences(stored, **newer) == ["server.settings.enable_sort"]


def test_an_index_or_a_file_that_a_run_lacks_is_a_difference(stored):
    assert differences(stored, data__definitions__new="1") == ["sql.new"]
    assert differences(stored, queries={"GET_NODE": "1"}) == ["queries.GET_NODE"]


def test_the_kits_version_is_listed_and_splits_runs_only_where_nothing_else_does(stored):
    upgraded = changed(stored, driver__rowhop="9")
    assert list(settings.differences(*typed([stored, upgraded]))) == ["driver.rowhop"]
    assert side_ids([stored, upgraded, changed(upgraded, options__clients=99)]) == [[0, 1], [2]]
    assert side_ids([stored, upgraded, upgraded]) == [[0], [1, 2]]


def test_the_same_parameters_in_another_folder_are_no_difference(tmp_path):
    for name, text in {"a": "1", "copy": "1", "other": "2"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "interactive_1_param.txt").write_text(text)
    run = changed(example(), snb__parameters=str(tmp_path / "a"))
    assert differences(run, snb__parameters=str(tmp_path / "copy")) == []
    assert differences(run, snb__parameters=str(tmp_path / "other")) == ["inputs.parameters"]


def test_one_rate_is_one_setting_whatever_compression_it_took():
    assert differences(example(), snb__tcr=0.0007) == []
    assert differences(example(), snb__tcr=0.0014, offered_ops_s=750) == ["snb.tcr"]


def test_loads_with_other_tables_hold_the_same_data_if_their_rows_agree():
    run = example()
    run["data"] |= {"fingerprint": {"knows": "4:0a"}, "rows": {"friendships": 2}}
    later = changed(run, data__fingerprint={"knows": "4:ff", "friend_list": "3:01"})
    assert "The data differs" not in str(compared([run], [later]).warnings)
    later["data"]["rows"]["friendships"] = 3
    assert "The data differs" in str(compared([run], [later]).warnings)
