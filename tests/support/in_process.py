"""Points the Python API of the test's own process at a scratch database."""


def use(db, monkeypatch):
    for name, value in {"DSN": db.dsn, "HOME": db.folder / "home", "REPORT": 0}.items():
        monkeypatch.setenv(f"ROWHOP_{name}", str(value))
    monkeypatch.chdir(db.folder)
