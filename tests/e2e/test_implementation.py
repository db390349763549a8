"""The SNB commands reach the data only through the implementation that is chosen for them."""

import ast
import re
from pathlib import Path

import pytest

import rowhop
from rowhop.suites.snb.operations import OPERATIONS
from tests.support.graph import Growth, day, write_lines
from tests.support.model import Model
from tests.support.validation import line_for


@pytest.fixture
def files(tmp_path):
    """A data set with a validation file, `v.csv`, that calls every operation."""
    growth, folder = Growth(seed=21), tmp_path / "data"
    loaded = growth.grow([day(n // 20) for n in range(1500)], persons=40)
    loaded.write(folder)
    growth.write_parameters(folder / "substitution_parameters", span_days=70)
    added = growth.grow([day(80, 1000 * n) for n in range(600)])
    added.write_streams(folder)
    model = Model(loaded, added)
    reads = [(n, growth.read_arguments(n, 99)) for n in OPERATIONS if "INS" not in n]
    lines = [line_for(name, arguments, []) for name, arguments in added.inserts]
    write_lines(folder / "v.csv", lines + [line_for(*read, model.answer(*read)) for read in reads])
    return folder


def tuned_names_in(source):
    """A qualified name in a text, or the tuned load, whose module the driver needs otherwise."""
    texts = [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)]
    qualified = re.compile(r"(?<![\w.])snb\.(?!tcr$)|'snb'")  # snb.tcr is a field of a run.
    named = [text for text in texts if isinstance(text, str) and qualified.search(text)]
    return named + re.findall(r"loading\.load\b", source)


def test_only_the_tuned_implementation_names_its_tables():
    assert tuned_names_in('query = f"SELECT id FROM snb.{table}"') == ["SELECT id FROM snb."]
    package = Path(rowhop.__file__).parent
    paths = [*package.glob("suites/snb/**/*.py"), *package.glob("studies/**/*.py")]
    assert [path.name for path in paths if tuned_names_in(path.read_text())] == ["tuned.py"]
