"""Edits `mine`, a copy of the textbook implementation in the current folder."""

from pathlib import Path

MINE = ("--implementation", "mine")


def file_of(operation):
    [path] = Path("mine").glob(f"*/{operation}_*.sql")
    return path


def edit(operation, old, new):
    text = file_of(operation).read_text()
    assert old in text
    file_of(operation).write_text(text.replace(old, new))
