"""Reads an implementation's folder, and refuses what is wrong with it before a server sees it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from rowhop.config import presets
from rowhop.runner import own_files
from rowhop.suites.snb.operations import INSERTS, OPERATIONS, in_category
from rowhop_core import delimited
from rowhop_core.errors import InputError, bad_inputs
from rowhop_loader import sql_files
from rowhop_loader.definitions import checksum
from rowhop_loader.sql_files import Part, SqlFile

SETTINGS_FILE = "implementation.toml"
_AT_THE_TOP = ("reset.sql", "drop.sql", "written.sql", "consistency.sql")
_MEANT_TO_RUN = re.compile(r".*\.sql(\.txt)?", re.IGNORECASE)
_LONGEST_NAME = 40
# The kit makes schemas of its own whose names end so.
_RESERVED = re.compile(r"tuned|answers|(.*_)?(loading|queries)")
_SET_BY_OPTIONS = re.compile(r"(default_)?transaction_\w+|statement_timeout|client_encoding")


class Declared(BaseModel):
    """What implementation.toml holds."""

    model_config = ConfigDict(strict=True, frozen=True)

    description: str = Field("", description="a line of text")
    extensions: list[str] = Field([], description='a list of names, such as ["age"]')
    on_connect: str = Field("", description="one statement of SQL, as a string")
    notes: list[str] = Field([], description="a list of sentences")
    settings: dict[str, str | bool | int | float] = Field(
        {}, description='a table of settings, such as work_mem = "64MB"; quote a name with a dot'
    )
    lacks: dict[str, str] = Field({}, description='a table of reasons, such as IC14 = "Why not."')


@dataclass(frozen=True)
class Folder:
    path: Path
    name: str
    declared: Declared
    lacks: dict[str, str]
    """By operation, the reason."""
    load: list[SqlFile]
    operations: dict[str, SqlFile]
    helpers: list[SqlFile]
    """The other files among the queries and procedures, which only create routines."""
    at_the_top: dict[str, SqlFile]
    texts: dict[str, str]
    """Every file as it is written, by its path within the folder."""

    @property
    def schema(self) -> str:
        return _schema(self.name)

    @property
    def checksums(self) -> dict[str, str]:
        return {name: checksum(text) for name, text in self.texts.items()}

    @property
    def routines(self) -> list[SqlFile]:
        """The files that create routines."""
        return [*self.helpers, *(f for f in self.operations.values() if not f.parts[0].is_call)]

    def parts_of(self, name: str) -> list[Part]:
        """The statements of a file at the top of the folder; none if it is absent."""
        return self.at_the_top[name].parts if name in self.at_the_top else []


def name_of(path: Path) -> str:
    """The folder's own name, as far as a schema's name can hold it."""
    name = re.sub(r"[^a-z0-9]+", "_", path.resolve().name.lower()).strip("_")
    if not 0 < len(name) <= _LONGEST_NAME or _RESERVED.fullmatch(name):
        raise InputError(
            f"{path}: an implementation and its schema are named after the folder. Give it a name "
            f"of at most {_LONGEST_NAME} letters and digits, other than tuned, answers, loading "
            "and queries."
        )
    return name


def read(path: Path, name: str | None = None) -> Folder:
    name, texts = name or name_of(path), dict[str, str]()

    def sql_in(within: str) -> Iterator[SqlFile]:
        for file in map(sql_files.read, sql_files.in_folder(path / within)):
            texts[file.path.relative_to(path).as_posix()] = file.text
            yield SqlFile(file.path, file.text.replace("@schema@", _schema(name)))

    declared = Declared.model_validate({})
    if (path / SETTINGS_FILE).exists():
        declared = _declared(path / SETTINGS_FILE)
        texts[SETTINGS_FILE] = delimited.settings_text(path / SETTINGS_FILE).replace("\r\n", "\n")
    load, at_the_top = list(sql_in("load")), {file.path.name.lower(): file for file in sql_in("")}
    statements = {file.path: len(file.parts) for file in [*load, *at_the_top.values()]}
    if not any(statements[file.path] for file in load):
        raise InputError(
            f"{path} is no implementation: it has no SQL in load/. Start from a copy that "
            "`rowhop implementation new DIR` makes. To replace single operations, use --queries."
        )
    operations, helpers, problems = dict[str, SqlFile](), list[SqlFile](), list[str]()
    for file in [*sql_in("queries"), *sql_in("procedures")]:
        operation = own_files.operation_named_by(file.path, OPERATIONS)
        _check_contents(file, operation, _schema(name))
        if operation is None:
            helpers.append(file)
        elif (other := operations.setdefault(operation, file)) is not file:
            problems.append(f"{other.path} and {file.path} are both {operation}. Keep one.")
    lacks = {operation.upper(): reason for operation, reason in declared.lacks.items()}
    operations = {one: operations[one] for one in OPERATIONS if one in operations.keys() - lacks}
    folder = Folder(path, name, declared, lacks, load, operations, helpers, at_the_top, texts)
    if problems := [*problems, *_omissions(folder)]:
        raise bad_inputs(f"{path} cannot be used:", problems)
    return folder


def _schema(name: str) -> str:
    return f"snb_{name}"


def _declared(path: Path) -> Declared:
    document = presets.load_toml(path)
    for name, table in document.items():
        if isinstance(table, dict) and (keys := sorted(table.keys() & Declared.model_fields)):
            raise InputError(f"{path}: {keys[0]} stands below [{name}]. Move it to the top.")
    declared = presets.validated(Declared, document, path)
    for name in declared.settings:
        if _SET_BY_OPTIONS.fullmatch(name.lower()):
            raise InputError(
                f"{path}, key 'settings.{name}': the kit sets that. Use --isolation or --timeout."
            )
    if len(SqlFile(path, declared.on_connect).parts) > 1:
        raise InputError(f"{path}, key 'on_connect': expected one statement.")
    return declared


def _check_contents(file: SqlFile, operation: str | None, schema: str) -> None:
    if not file.parts:
        remedy = f", or name {operation} under [lacks] and remove the file" if operation else ""
        raise InputError(f"{file.path} holds no SQL. Put some in it{remedy}.")
    first, *others = file.parts
    if first.is_call and operation is None:
        raise first.refusal("this file is named after no operation. Name it like IC5.sql.")
    if first.is_call and others:
        raise others[0].refusal("an operation is one statement. Put several in a routine.")
    if first.is_call:
        return
    for part in file.parts:
        if not part.routine and not part.opening.startswith("comment on"):
            raise part.refusal(
                "expected one query, write or CALL, or else only CREATE FUNCTION and CREATE "
                "PROCEDURE. Tables, types and indexes belong in load/."
            )
        if part.schema not in (None, schema):
            raise part.refusal(
                f"it names schema {part.schema}, which is not yours. Leave that out."
            )
    if operation and not own_files.entry_routine(file, operation):
        raise first.refusal(f"no routine is named after {operation}, like {operation.lower()}_x.")


def _omissions(folder: Folder) -> Iterator[str]:
    path, toml = folder.path, folder.path / SETTINGS_FILE
    for name in sorted(folder.lacks.keys() - OPERATIONS):
        yield f"{toml}, key 'lacks.{name}': there is no such operation. Name one like IC14."
    if absent := [one for one in OPERATIONS if one not in folder.operations | folder.lacks]:
        yield (
            f"{path} has no file for {', '.join(absent)} in queries/ or procedures/. Add one, or "
            f'say why not under [lacks] in {toml}: {absent[0]} = "The reason."'
        )
    elif not folder.operations:
        yield f"{toml} lacks every operation. Keep at least one."
    for name, file in folder.at_the_top.items():
        if name not in _AT_THE_TOP:
            yield f"{file.path} would never run. Move it into load/, or out of the folder."
    for within in ("load", "queries", "procedures"):
        for stray in sorted((path / within).rglob("*")):
            name = stray.relative_to(path).as_posix()
            if _MEANT_TO_RUN.fullmatch(name) and "/." not in name and name not in folder.texts:
                yield f"{stray} would never run. Make it {within}/….sql, or remove it."
    for stray in path.iterdir():
        if stray.name.lower().removesuffix(".txt") == SETTINGS_FILE and not toml.exists():
            yield f"{stray} would never be read. Name it {SETTINGS_FILE}."
    inserts = [one for one in in_category(INSERTS) if one.name in folder.operations]
    if inserts and not folder.parts_of("reset.sql"):
        yield f"{path} has inserts but no SQL in reset.sql. Write there what undoes them."
