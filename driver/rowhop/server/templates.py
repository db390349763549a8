"""Renders the configuration files of the private servers."""

from importlib.resources import files

from jinja2 import StrictUndefined, Template


def render(name: str, **values: object) -> str:
    source = (files("rowhop") / "configs" / "server" / f"{name}.j2").read_text("utf-8")
    template: Template = Template(source, undefined=StrictUndefined, keep_trailing_newline=True)
    return template.render(values)
