"""Points the Python API and the commands of the test's own process at a scratch database."""

import json

from click.testing import CliRunner

from rowhop.cli import main


def use(db, monkeypatch):
    for name, value in {"DSN": db.dsn, "HOME": db.folder / "home", "REPORT": 0}.items():
        monkeypatch.setenv(f"ROWHOP_{name}", str(value))
    monkeypatch.chdir(db.folder)


def command(*arguments):
    """Run a command in this process; give its exit status and standard output."""
    words = list(map(str, arguments))
    done = CliRunner().invoke(main.rowhop, words, catch_exceptions=False, standalone_mode=False)
    return done.return_value or 0, done.stdout


def as_json(*arguments, status=0):
    ended, printed = command(*arguments, "--json")
    assert ended == status, printed
    return json.loads(printed)
