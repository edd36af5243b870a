"""The templates and look of a report: the user's where given, and the built-in ones otherwise."""

import re
import tomllib
from pathlib import Path
from types import CodeType
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from evalreport.common.errors import InputError, did_you_mean, quoted
from evalreport.common.files import shipped
from evalreport.common.stores import require_local

LOGO_TYPES = {"logo.svg": "image/svg+xml", "logo.png": "image/png", "logo.jpg": "image/jpeg"}
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


def _check_colours(accent: object, colours: object) -> None:
    if isinstance(colours, list) and colours:
        wrong = [colour for colour in (accent, *colours) if not _COLOUR.fullmatch(str(colour))]
    else:
        wrong = [colours]
    if wrong:
        raise InputError(
            f'theme.toml: {quoted(wrong[0])} will not do. Write accent = "#1f5a96" and colours = ["#0072b2"].'
        )


class _Compiled(jinja2.BytecodeCache):
    """Keeps templates for as long as their text stays the same. A notebook renders one for every section."""

    def __init__(self) -> None:
        self._code: dict[tuple[object, ...], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get(self._key(bucket))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[self._key(bucket)] = bucket.code

    def _key(self, bucket: Bucket) -> tuple[object, ...]:
        settings = bucket.environment
        return bucket.key, bucket.checksum, settings.autoescape, settings.comment_start_string


_COMPILED = _Compiled()


class Theme:
    """Colours, logo and templates, looked for in `folder` first."""

    def __init__(self, folder: str | Path | None) -> None:
        self.folders = [shipped("templates")]
        if folder:
            if not Path(require_local(folder)).is_dir():
                raise InputError(f"--template: there is no folder {folder}. `evalreport init` makes one.")
            self.folders.insert(0, Path(folder))
        settings = self.settings("theme.toml")
        self.accent: str = settings["accent"]
        self.colours: list[str] = settings["colours"]
        _check_colours(self.accent, self.colours)
        logos = (self.folders[0] / name for name in LOGO_TYPES)
        self.logo = next((path for path in logos if path.is_file()), None)

    def settings(self, name: str) -> dict[str, Any]:
        """A TOML file of the built-in folder, with the user's keys in place of its own."""
        merged: dict[str, Any] = {}
        for path in (folder / name for folder in reversed(self.folders) if (folder / name).is_file()):
            try:
                own = tomllib.loads(path.read_text("utf-8-sig"))
            except ValueError as error:
                raise InputError(f"{path} is not valid TOML: {error}.") from None
            for key, value in own.items():
                if merged and key not in merged:
                    hint = did_you_mean(key, merged, cutoff=0)
                    raise InputError(f"Unknown key {quoted(key)} in {path}.{hint}")
                if isinstance(value, dict) and merged:
                    own[key] = merged[key] | value
            merged |= own
        return merged

    def render(self, name: str, **values: object) -> str:
        """Fill in the template of this name."""
        # "builtin/" lets a template extend the one that it replaces.
        built_in = jinja2.PrefixLoader({"builtin": jinja2.FileSystemLoader(self.folders[-1])})
        environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(self.folders), built_in]),
            autoescape=".html" in name,
            bytecode_cache=_COMPILED,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        if ".typ" in name:  # "{#" is common in Typst's own code
            environment.comment_start_string = "{##"
            environment.comment_end_string = "##}"
        environment.globals |= values | {"theme": self}
        try:
            return environment.get_template(name).render()
        except (jinja2.TemplateError, RecursionError) as error:
            where = name
            if isinstance(error, jinja2.TemplateSyntaxError):
                where = f"{error.filename}, line {error.lineno}"
            raise InputError(
                f"The template {where} failed: {error}. Mend it; to build on the built-in one, "
                f'start with {{% extends "builtin/{name}" %}}.'
            ) from None
