"""A finished load as a value. Its attributes are the fields of `load --json`."""

from collections.abc import Iterator
from typing import Self

from rowhop.results.stored import Amount, Count, Stored
from rowhop_loader.manifest import Loaded


class Load(Stored):
    """A subclass adds what a benchmark says of its own loads."""

    seconds: Amount
    rows: dict[str, Count]
    steps: dict[str, Amount]
    layout: str

    @classmethod
    def of(cls, loaded: Loaded, **more: object) -> Self:
        manifest = loaded.manifest
        common = {"rows": manifest.rows, "steps": manifest.steps, "layout": manifest.layout}
        return cls.model_validate({"seconds": round(loaded.seconds, 3), **common, **more})

    def describe(self) -> Iterator[str]:
        """The lines that the command prints."""
        counts = ", ".join(f"{count:,} {name}" for name, count in self.rows.items())
        yield f"Loaded {counts} in {self.seconds:.1f} s; {self.layout}."
