"""Matrix files, and the official driver's properties files."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowhop.studies.matrix import plan
from rowhop.studies.matrix.execution import options_of
from rowhop.suites.snb import official
from rowhop.suites.snb.options import SnbOptions
from rowhop_core.errors import InputError
from rowhop_core.progress import Silent

PRESETS = sorted(Path(__file__).parents[2].glob("configs/matrices/*.toml"))


def read(folder, text):
    (folder / "m.toml").write_text(text)
    return plan.read(folder / "m.toml", {})


def test_an_ablation_has_each_switch_alone_and_added_one_by_one(tmp_path):
    switches = "a.run.clients = 2\nb.settings.work_mem = '1MB'\nc.load.layout = 'plain'"
    found = read(
        tmp_path,
        f"workload = 'snb'\nload.jobs = 1\nrun.clients = 1\n[switches]\n{switches}",
    )
    assert [v.name for v in found.variants] == ["baseline", "a", "b", "c", "a+b", "all"]
    assert [v.run["clients"] for v in found.variants] == [1, 2, 1, 1, 2, 2]
    assert (found.variants[-1].settings, found.variants[-1].load) == (
        {"work_mem": "1MB"},
        {"jobs": 1, "layout": "plain"},
    )


@given(
    st.lists(st.text(min_size=1, max_size=6), min_size=1, max_size=4, unique=True),
    st.integers(1, 3),
)
def test_a_cross_product_gives_each_point_a_safe_folder_of_its_own(tmp_path_factory, values, count):
    quoted = ", ".join('"' + "".join(f"\\U{ord(c):08x}" for c in v) + '"' for v in values)
    text = f"workload = 'snb'\n[vary]\nrun.only = [{quoted}]\n'run.clients' = {[*range(count)]}"
    variants = read(tmp_path_factory.mktemp("matrix"), text).variants
    assert [(v.run["only"], v.run["clients"]) for v in variants] == [
        (v, n) for v in values for n in range(count)
    ]
    assert len({v.folder for v in variants if "/" not in v.folder and v.folder[0] != "."}) == len(
        variants
    )


def test_a_server_is_known_by_its_number(tmp_path):
    found = read(tmp_path, "workload = 'snb'\nvary.server = ['private', 'host=a password=s3cret']")
    assert [v.name for v in found.variants] == ["server=1", "server=2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat = 2", "Did you mean 'repeats'"),
        ("repeats = true", "whole number"),
        ("vary.run.clients = 4", "vary.run.clients': expected a list"),
        ("vary.clients = [4]", "unknown key 'vary.clients'"),
        ("vary.run.clients = [4, 4]", "twice"),
        ("run.out = 'x'", "the matrix sets that"),
        ("switches.a.load.layout = 'plain'", "Give all of them a"),
        ("vary.run.clients = [1]\nswitches.a.run.clients = 2", "varies run.clients"),
        ("switches.a = 1", "expected a table"),
        ("switches.a.snb.lod.jobs = 1", "unknown key 'switches.a.snb.lod'. Did you mean 'load'"),
        ("linkbnch.run.clients = 1", "Did you mean 'linkbench'"),
        ("snb.run = 1", r"key 'snb.run': expected a table, such as \[snb.run\]"),
        ("vary.workload = ['snb', 1]", "key 'vary.workload': use one of snb, linkbench"),
        ("server = ['password=s3cret']", "key 'server': expected a connection string"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(tmp_path, f"workload = 'snb'\n{text}")
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "axis",
    [
        "run.read_dsn = ['s3cret', 'b']",
        "traverse.run.cache-url = ['s3cret', 'b']",
        "run.read-dns = ['s3cret', 'b']",
        "run = [{index = 's3cret'}, {index = 'b'}]",
    ],
)
def test_what_may_hold_a_password_is_known_by_its_number(tmp_path, axis):
    variants = read(tmp_path, f"workload = 'snb'\nvary.{axis}").variants
    assert [list(variant.axes.values()) for variant in variants] == [[1], [2]]


INSTALLED = """
from dataclasses import dataclass, field
from typing import Annotated
from rowhop_core.options import Option
from rowhop_loader.pipeline import LoadOptions

@dataclass(frozen=True)
class Options:
    depth: Annotated[int, Option("How deep.")] = 1
    token: Annotated[str, Option("A password.")] = field(default="", repr=False)

class Mine:
    name, schema, options, load_options = "my-bench", "mine", Options, LoadOptions
    load = prepare = print
"""


def test_an_installed_benchmark_is_a_workload_and_a_table_with_its_own_secrets(tmp_path):
    (tmp_path / "mine.py").write_text(INSTALLED)
    (package := tmp_path / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[rowhop.benchmarks]\nmy-bench = mine:Mine\n")
    for token in "ab":
        (tmp_path / f"{token}.toml").write_text(
            f"workload = 'my-bench'\nvary.run.token = ['{token}']\nvary.my-bench.run.depth = [2]"
        )
    program = """
import pathlib
from rowhop.studies.matrix import plan
a, b = (plan.read(pathlib.Path(name), {}) for name in ("a.toml", "b.toml"))
print(a.variants[0].name, a.variants[0].run, a.digest() == b.digest())
"""
    shown = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert shown == "token=1 depth=2 {'token': 'a', 'depth': 2} True\n"


@pytest.mark.parametrize("preset", PRESETS, ids=lambda path: path.stem)
def test_every_option_of_a_preset_exists(preset):
    variants = plan.read(preset, {}).variants
    assert len(variants) > 3
    for variant in variants:
        options_of(variant, preset, Silent())
    with pytest.raises(InputError, match=r"\[run\]: unknown key 'clinets'"):
        options_of(replace(variants[0], run={"clinets": 1}), preset, Silent())


def test_official_properties_become_options(tmp_path):
    own = "ldbc.snb.interactive."
    (path := tmp_path / "a.properties").write_text(
        f"thread_count=3 \r\noperation_count=250\r\ntime_compression_ratio=0.01\r\n"
        "password=s3cret\r\n"
        f"{own}scale_factor=0.1\r\n{own}LdbcQuery2_freq=7\r\n{own}LdbcQuery1_enable=false\r\n"
    )
    found, _, warnings = official.read_options([path])
    keys = (
        "clients",
        "operations",
        "tcr",
        "frequencies",
        "update_interleave_ms",
        "read_frequencies",
    )
    assert [found[key] for key in keys] == [3, 250, 0.01, "0.1", 48607, {"IC2": 7}]
    assert found["only"].startswith("IC2,")
    assert warnings == ["password: not used; name the server with --dsn."]
    path.write_text(
        "operation_count=1\nage_password=hunter2\nldbc.snb.interactive.LdbcQuery1_interleave=5"
    )
    unknown, interleave = official.read_options([path])[2]
    assert unknown.endswith("line 2); ignored. Did you mean password?")
    assert "hunter2" not in unknown
    assert "LdbcQuery1_interleave: not used" in interleave
    path.write_text("operation_count=1\nldbc.snb.interactive.short_read_dissipation=0")
    values, origins, _ = official.read_options([path])
    with pytest.raises(InputError, match=r"line 2.*runs out of ids"):
        SnbOptions(dissipation=values["dissipation"], origins=origins)
    path.write_text("operation_cuont=1")
    with pytest.raises(InputError, match=r"missing.*\n.*line 1.*Did you mean operation_count"):
        official.read_options([path])
