"""Java properties files, with typed look-ups whose errors name the file, line and key."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import javaproperties

from rowhop_core import delimited
from rowhop_core.errors import InputError, nearest
from rowhop_core.fields import shown


@dataclass(frozen=True)
class Setting:
    value: str
    origin: str
    """Such as `a.properties, line 3`, or `-D`."""


def read(path: Path) -> dict[str, Setting]:
    raw = delimited.settings_bytes(path)
    if b"\0" in raw:
        raise InputError(f"{path} is not UTF-8 or Latin-1 text. Save it as UTF-8.")
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        text = raw.decode("latin-1")  # Java's own encoding for these files.
    settings, line = {}, 1
    try:
        for element in javaproperties.parse(text):
            if isinstance(element, javaproperties.KeyValue):
                settings[element.key] = Setting(element.value, f"{path}, line {line}")
            line += len(element.source.encode().splitlines())
    except javaproperties.InvalidUEscapeError:
        cause = "\\u must be followed by four hexadecimal digits"
        raise InputError(f"{path}, line {line}: {cause}. Write a backslash as \\\\.") from None
    return settings


class Properties:
    """Layers of settings; a later one wins. An empty value counts as absent."""

    def __init__(
        self, description: str, *layers: dict[str, Setting], with_flag: bool = True
    ) -> None:
        self._or_else = ", or give -D {}=…" if with_flag else ""
        self._description = description
        self.settings = {key: setting for layer in layers for key, setting in layer.items()}
        self.warnings: list[str] = []
        self._unknown: list[str] = []

    def __contains__(self, key: str) -> bool:
        return key in self.settings and bool(self.settings[key].value.strip())

    def error(self, key: str, cause: str) -> InputError:
        origin = self.settings[key].origin if key in self.settings else self._description
        return InputError(f"{origin}, key {key}: {cause}.")

    def warn(self, keys: Iterable[str], consequence: str) -> None:
        """Say, for those of the keys that are set, that they are not simply followed."""
        if present := [key for key in keys if key in self]:
            self.warnings.append(f"{', '.join(present)}: {consequence}.")

    def text(self, key: str, default: str | None = None) -> str:
        if key in self:
            return self.settings[key].value.strip()
        if default is None:
            missing = self.error(key, f"it is missing. Add it{self._or_else.format(key)}")
            raise InputError("\n".join([str(missing), *self._unknown]))
        return default

    def number(
        self, key: str, default: float | None = None, low: float = 0, high: float = math.inf
    ) -> float:
        text = self.text(key, None if default is None else str(default))
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(key, f"{shown(text)} is not a number")
        self._check_range(key, value, low, high)
        return value

    def integer(
        self, key: str, default: int | None = None, low: int = 0, high: int = 2**63 - 1
    ) -> int:
        text = self.text(key, None if default is None else str(default))
        try:
            value = int(text)
        except ValueError:
            raise self.error(key, f"{shown(text)} is not a whole number") from None
        self._check_range(key, value, low, high)
        return value

    def flag(self, key: str, default: bool) -> bool:
        return self.choice(key, ["true", "false"], str(default)) == "true"

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        """One of the choices, in any case. A Java class may come with or without its package."""
        text = self.text(key, default)
        short = text.rpartition(".")[2] if text.startswith("com.facebook.") else text
        for choice in choices:
            if short.lower() == choice.lower():
                return choice
        raise self.error(key, f"{shown(text)} is not supported. Use one of {', '.join(choices)}")

    def check_keys(self, known: Collection[str], tool: str) -> None:
        """Warn of each unknown key. Connectors and forks have keys of their own."""
        by_lower_case = {key.lower(): key for key in known}
        for key, setting in self.settings.items():
            if key not in known:
                meant = nearest(key, by_lower_case)
                guess = f" Did you mean {by_lower_case[meant]}?" if meant else ""
                self._unknown.append(
                    f"{key}: not a key of {tool} ({setting.origin}); ignored.{guess}"
                )
        self.warnings += self._unknown

    def _check_range(self, key: str, value: float, low: float, high: float) -> None:
        if value < low:
            raise self.error(key, f"{value} is too small; the least is {low}")
        if value > high:
            raise self.error(key, f"{value} is too large; the most is {high}")
