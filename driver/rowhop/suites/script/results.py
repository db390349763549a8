"""What a run of scripts records besides the fields of every run."""

from collections.abc import Iterator

from pydantic import Field

from rowhop.results.run import Run
from rowhop.results.stored import Count, Facts, Stored


class ScriptFile(Stored):
    path: str
    weight: Count
    checksum: str


class Details(Stored):
    files: dict[str, ScriptFile]
    """By operation."""
    variables: dict[str, str]
    """Those of -D, and `scale` if a script reads it."""
    protocol: str
    warmup_succeeded: Count
    own_levels: list[str] = Field(default_factory=list)
    """The isolation levels that the scripts set themselves."""


class ScriptRun(Run):
    title = "Script"
    listed_settings = ("changed_options", "files", "variables")
    script: Details

    def describe(self) -> Iterator[str]:
        files, variables = self.script.files.values(), self.script.variables
        total = sum(file.weight for file in files)
        shares = ", ".join(f"{file.path} ({file.weight / total:.1%})" for file in files)
        yield f"An operation is a whole script: {shares}; protocol {self.script.protocol}"
        if levels := self.script.own_levels:
            yield (
                f"Isolation: {', '.join(levels)} where a script sets it, and otherwise "
                f"{self.options['isolation']}"
            )
        yield f"Random values from --seed {self.options['seed']}"
        if variables:
            yield "Variables: " + ", ".join(f"{name}={text}" for name, text in variables.items())

    def workload_settings(self) -> Facts:
        files = self.script.files.items()
        return super().workload_settings() | {
            "files": {name: {"checksum": f.checksum, "weight": f.weight} for name, f in files},
            "variables": dict(self.script.variables),
        }
