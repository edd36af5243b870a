"""The options as a function's keywords: for type checkers, completion and `help`."""

import inspect
import textwrap
from collections.abc import Callable
from typing import ParamSpec, Protocol, TypeVar, cast, get_args

from evalreport.options.option import Option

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
    sentences = [option.help]
    if option.repeatable:
        sentences.append("One, or a list.")
    return textwrap.indent(textwrap.fill(" ".join(sentences), 84, break_on_hyphens=False), "    ")
