"""Lists what the command line and the manual's Python names offer, as one fact on each line.

Run it as a script, with the lists of `candidates.json` on standard input. It reaches the kit only
through the two entry points and the names in `PYTHON_NAMES`, so it works on any release. No
command gets as far as a server. Facts are worded so that a compatible change only adds some.
"""

import inspect
import io
import json
import re
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from unittest.mock import patch

import click

PYTHON_NAMES = {
    "rowhop.engine.contract": (
        "Statement Rows Call Script Task Feed Workload Store Performer Composition"
    ),
    "rowhop.runner.phases": "Job measure",
    "rowhop_loader.replacement": "publish",
}
UNKNOWN_KEY = "zzz-unknown"


def call(program, *arguments):
    """The exit status of a command, and all that it printed."""
    [entry] = entry_points(group="console_scripts", name=program)
    printed = io.StringIO()
    command_line = patch.object(sys, "argv", [program, *map(str, arguments)])
    with command_line, redirect_stdout(printed), redirect_stderr(printed):
        try:
            status = entry.load()()
        except SystemExit as end:
            status = end.code
    return status or 0, printed.getvalue()


def commands(program):
    """The words and the click context of each command that the program leads to."""
    with patch.object(click.Command, "main", autospec=True, return_value=0) as main:
        call(program)

    def walk(words, command, parent):
        context = click.Context(command, parent=parent, **command.context_settings)
        yield words, context
        if isinstance(command, click.Group):
            for name in command.list_commands(context):
                yield from walk([*words, name], command.get_command(context, name), context)

    return walk([program], main.call_args.args[0], None)


def parameter_facts(context):
    parameters = context.command.get_params(context)
    arguments = [p for p in parameters if isinstance(p, click.Argument)]
    options = [p for p in parameters if isinstance(p, click.Option)]
    for number, argument in enumerate(arguments, start=1):
        yield f"takes argument {number}"
        if argument.nargs == -1:
            yield f"argument {number} can be repeated"
    for count in range(sum(argument.required for argument in arguments), 3):
        yield f"needs at most {count} arguments"
    for option in options:
        if option.required:
            yield f"REQUIRES {option.opts[-1]}"
        for flag in [*option.opts, *option.secondary_opts]:
            yield f"{flag} {'is a switch' if option.is_flag else 'takes a value'}"
            yield from (f"{flag} is also {other}" for other in option.opts if other > flag)
        for flag in [f for f in option.opts if f.startswith("--")] or option.opts:
            if option.multiple:
                yield f"{flag} can be repeated"
            if not option.is_flag and isinstance(option.default, str | int | float):
                number = isinstance(option.default, int | float)
                yield f"{flag} defaults to {format(option.default, 'g' if number else '')}"
            yield from (f"{flag} accepts {c}" for c in getattr(option.type, "choices", ()))


def sample_value(option):
    if option.is_flag:
        return True
    if isinstance(option.type, click.Choice):
        return option.type.choices[0]
    if isinstance(option.default, str | int | float):
        return option.default
    numeric = isinstance(option.type, click.types.IntParamType | click.types.FloatParamType)
    return 1 if numeric else "dbname=text"  # Good as a connection string too.


def preset_facts(words, context, folder, shipped):
    def accepts(preset):
        return call(*words, "--config", preset, "--help")[0] == 0

    def accepts_key(key, value):
        (folder / "preset.toml").write_text(f"{key} = {json.dumps(value)}")
        return accepts(folder / "preset.toml")

    options = {flag: option for option in context.command.params for flag in option.opts}
    if "--config" not in options:
        return
    assert not accepts_key(UNKNOWN_KEY, 1), "--help no longer shows whether a preset is accepted"
    for flag, option in options.items():
        for key in dict.fromkeys([flag[2:], flag[2:].replace("-", "_")]):
            if flag.startswith("--") and accepts_key(key, sample_value(option)):
                yield f"preset key {key}"
    yield from (f"shipped preset {name}" for name in shipped if accepts(name))


def matrix_facts(folder, lines, shipped):
    """A matrix that is accepted goes on to be refused for its folder, which is another's."""
    taken = folder / "taken"
    taken.mkdir()
    (taken / "matrix.json").write_text('{"format_version": 1, "digest": "another"}')

    def accepts(matrix):
        return str(taken) in call("rowhop", "matrix", matrix, "--out", taken)[1]

    def accepts_line(line):
        workload = "" if re.match(r"(vary\.)?workload", line) else 'workload = "snb"'
        (folder / "matrix.toml").write_text(f"{workload}\n{line}")
        return accepts(folder / "matrix.toml")

    assert not accepts_line(f"{UNKNOWN_KEY} = 1"), "the folder is now refused before the file"
    yield from (f"key {line}" for line in lines if accepts_line(line))
    yield from (f"shipped preset {name}" for name in shipped if accepts(name))


def properties_facts(folder, keys, *command):
    """A key is known if it is offered as the remedy for its misspelling."""
    for key in keys:
        (folder / "keys.properties").write_text(f"{key}~=1")
        if f" {key}?" in call(*command, folder / "keys.properties")[1]:
            yield f"properties key {key}"


def signature_facts(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    for number, parameter in enumerate(parameters, start=1):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name} parameter {number} is {parameter.name}"
        if parameter.default is parameter.empty:
            yield f"{name} REQUIRES {parameter.name}"


def python_facts(module, names):
    for name in names:
        if (value := getattr(module, name, None)) is None:
            continue
        yield f"has {name}"
        if getattr(value, "_is_protocol", False):
            for member, method in vars(value).items():
                if inspect.isfunction(method) and not member.startswith("_"):
                    yield from signature_facts(f"{name}.{member}", method)
                elif isinstance(method, property):
                    yield f"has {name}.{member}"
        elif inspect.isfunction(value) or hasattr(value, "__dataclass_fields__"):
            yield from signature_facts(name, value)


def facts(candidates, folder):
    found = {}
    for words, context in [*commands("rowhop"), *commands("linkbench")]:
        presets = preset_facts(words, context, folder, candidates["presets"])
        found[" ".join(words)] = ["exists", *parameter_facts(context), *presets]
    found["rowhop matrix"] += matrix_facts(
        folder, candidates["matrix_lines"], candidates["matrix_presets"]
    )
    found["linkbench"] += properties_facts(
        folder, candidates["linkbench_keys"], "linkbench", "-l", "-c"
    )
    found["rowhop snb run"] += properties_facts(
        folder, candidates["snb_keys"], "rowhop", "snb", "run", "--properties"
    )
    for name, names in PYTHON_NAMES.items():
        found[name] = list(python_facts(import_module(name), names.split()))
    return [f"{subject}: {fact}" for subject, lines in found.items() for fact in lines]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.stdout.write("\n".join(facts(json.load(sys.stdin), Path(scratch))))
