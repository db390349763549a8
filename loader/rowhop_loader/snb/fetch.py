"""Fetches one of LDBC's published data sets, and lays it out for `rowhop snb load`."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from rowhop_core.errors import InputError
from rowhop_core.progress import Progress, Steps
from rowhop_loader import archive
from rowhop_loader.snb import datagen, folders, new_folder
from rowhop_loader.snb.download import NotThereError, Site

OFFICIAL = "https://datasets.ldbcouncil.org"
Serializer: TypeAlias = Literal[
    "CsvComposite", "CsvBasic", "CsvCompositeMergeForeign", "CsvMergeForeign"
]
SERIALIZERS = get_args(Serializer)
"""In the order that they are tried. All of them load into the same tables."""
_DATE_FORMATTERS = ("LongDateFormatter", "StringDateFormatter")
_STREAM_PARTS = (1, 2, 4, 8, 16, 32)
_VALIDATION = "interactive-v1/validation_params-interactive-v1.0.0-sf0.1-to-sf10.tar.zst"
_VALIDATED_UP_TO = 10


@dataclass(frozen=True)
class FetchRequest:
    scale: str
    out: Path
    site: Site
    serializer: str | None = None
    validation: bool = True


@dataclass
class Fetched:
    folder: Path
    validation: Path | None = None
    archives: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def fetch(request: FetchRequest, progress: Progress) -> Fetched:
    fetched, scale = Fetched(request.out.resolve()), f"sf{request.scale}"
    graphs = [
        f"snb-interactive-v1/social_network-{scale}-{serializer}-{dates}.tar.zst"
        for serializer in ([request.serializer] if request.serializer else SERIALIZERS)
        for dates in _DATE_FORMATTERS
    ]
    streams = [
        f"snb-interactive-v1-updates/social_network-{scale}-numpart-{parts}.tar.zst"
        for parts in _STREAM_PARTS
    ]
    parameters = [
        f"{folder}/substitution_parameters-{scale}.tar.zst"
        for folder in ("snb-interactive-v1-parameters", "snb-interactive-v1")
    ]
    with new_folder.filling(request.out) as work:
        source = _Source(request.site, work / "unpacking", progress, fetched.archives)
        network = work / "social_network"
        with source.unpacked("parameters", parameters) as top:
            folders.parameters_folder(top).rename(work / "substitution_parameters")
        with source.unpacked("graph", graphs) as top:
            folders.tables_root(top).rename(network)
        try:
            with source.unpacked("update streams", streams) as top:
                _replace_streams(network, folders.updates_folder(top))
        except NotThereError:
            if not folders.folder_with(network, folders.STREAM, "update streams"):
                raise
            progress.note("Using the update streams that came with the graph.")
        if request.validation:
            _add_validation(source, request.scale, work, fetched)
        fetched.warnings += datagen.recognise(work).warnings
    return fetched


@dataclass(frozen=True)
class _Source:
    site: Site
    folder: Path
    progress: Progress
    archives: list[Path]

    @contextmanager
    def unpacked(
        self, what: str, paths: Sequence[str], wanted: Callable[[str], bool] = lambda _: True
    ) -> Iterator[Path]:
        """The first of the archives that is in the cache, or else on the server."""
        file = self._get(what, paths)
        self.archives.append(file)
        self.folder.mkdir()
        try:
            with Steps(self.progress).timed("unpack", file.stat().st_size):
                archive.unpack(file, self.folder, self.progress.advance, wanted)
            yield self.folder
        except InputError as error:
            file.unlink()
            cause = str(error).replace(str(self.folder), file.name).replace(str(file), file.name)
            raise InputError(
                f"What {self.site.url} gave cannot be used, and is now out of the cache. {cause}"
            ) from None
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _get(self, what: str, paths: Sequence[str]) -> Path:
        errors = []
        for path in sorted(paths, key=lambda path: not self.site.cached(path).exists()):
            try:
                return self.site.get(path, self.progress)
            except NotThereError as error:
                errors.append(error)
        if refused := next((error for error in errors if error.refused), None):
            raise NotThereError(
                f"The server lacks the {what}, or refuses your network: it answers 403 to both. "
                f"{refused} Check --scale and --mirror, or try from another network."
            )
        others = f" Nor has it {len(errors) - 1} other spellings." if errors[1:] else ""
        raise NotThereError(
            f"The server lacks the {what}. {errors[0]}{others} Check --scale and --mirror."
        )


def _replace_streams(network: Path, streams: Path) -> None:
    """A graph's archive may bring the same updates, cut into other files."""
    for file in list(folders.walk(network)):
        if folders.STREAM.fullmatch(file.name):
            file.unlink()
    for file in streams.iterdir():
        if folders.STREAM.fullmatch(file.name) or file.name == "updateStream.properties":
            file.replace(network / file.name)


def _add_validation(source: _Source, scale: str, work: Path, fetched: Fetched) -> None:
    if float(scale) <= _VALIDATED_UP_TO:
        suffix = f"sf{scale}.csv"
        with (
            suppress(NotThereError),
            source.unpacked("validation", [_VALIDATION], lambda name: name.endswith(suffix)) as top,
        ):
            if file := next(folders.walk(top), None):
                file.rename(work / "validation_params.csv")
                fetched.validation = fetched.folder / "validation_params.csv"
    if not fetched.validation:
        fetched.warnings.append(f"{source.site.url} gave no validation file for SF{scale}.")
