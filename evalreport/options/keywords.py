"""The options as Python's keywords: in error messages, and for type checkers, completion and `help`."""

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, Protocol, TypeVar, cast, get_args

from evalreport.common.errors import InputError
from evalreport.options.declared import SPECS, Option

# --- Messages are written with flags. Outside the command, each becomes its keyword.

IN_THE_COMMAND = "EVALREPORT_COMMAND"  # the command sets this variable for the processes that work for it
_FLAG = re.compile(r"""(?<![\w'"-])(?:--([a-z][a-z-]*[a-z]|k)|-o)(?![\w-])(?: ('[^']*'|[^\s,;:]*[\w*}%]))?""")
# The words with which a sentence goes on after a flag, and which are therefore not its value.
_PROSE = frozenset([
    "a", "alone", "also", "and", "applies", "attempts", "can", "cannot", "compares", "corrects", "counts",
    "declares", "describes", "does", "for", "gives", "go", "has", "if", "in", "instead", "is", "keeps",
    "lacks", "left", "lists", "makes", "may", "means", "must", "names", "need", "needs", "of", "on", "or",
    "overrides", "pair", "reads", "replaces", "result", "reverses", "searches", "takes", "that", "the", "to",
    "too",
])  # fmt: skip


def _as_keyword(found: re.Match[str]) -> str:
    name, word = (found[1] or "output").replace("-", "_"), found[2]
    if name not in SPECS:
        return found[0]
    if SPECS[name].is_switch:
        return f"{name}=True {word or ''}".rstrip()
    if word is None or word in _PROSE:
        return f"{name}= {word or ''}".rstrip()
    is_literal = re.fullmatch(r"'.*'|[A-Z]+|-?[\d.]+", word)
    return f"{name}={word if is_literal else repr(word)}"


@contextmanager
def naming_keywords() -> Iterator[None]:
    """Have a refusal say `by='region'` where the command's says `--by region`."""
    try:
        yield
    except InputError as error:
        if IN_THE_COMMAND not in os.environ:
            error.args = (_FLAG.sub(_as_keyword, str(error)),)
        raise


# --- The fields of `Options` as the signature of a function.

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned", covariant=True)


class TakesOptions(Protocol[Keywords, Returned]):
    """A function of a source and the options, as a type checker sees it."""

    __name__: str

    def __call__(self, source: object = None, *args: Keywords.args, **options: Keywords.kwargs) -> Returned:
        """Call the function."""


def takes_keywords_of(
    declared: Callable[Keywords, object],
) -> Callable[[Callable[..., Returned]], TakesOptions[Keywords, Returned]]:
    """Show the fields of `declared` in place of a function's `**options`. The function is not wrapped."""
    fields = inspect.signature(declared).parameters

    def decorate(function: Callable[..., Returned]) -> TakesOptions[Keywords, Returned]:
        signature = inspect.signature(function)
        parameters = [signature.parameters["source"]]
        lines = [inspect.getdoc(function) or "", "", "Options", "-------"]
        for name, field in fields.items():
            accepted, _ = get_args(field.annotation)
            parameters.append(field.replace(annotation=accepted))
            option: Option[object, object] = vars(declared)[name]
            lines += [name, _described(option)]
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = "\n".join(lines)
        return cast(TakesOptions[Keywords, Returned], function)

    return decorate


def _described(option: Option[object, object]) -> str:
    text = f"{option.help} One, or a list." if option.repeatable else option.help
    return textwrap.indent(textwrap.fill(text, 84, break_on_hyphens=False), "    ")
