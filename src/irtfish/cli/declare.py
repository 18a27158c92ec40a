"""Give a command the options that a group in irtfish.options declares."""

import inspect
from collections.abc import Callable, Container
from dataclasses import Field, fields
from typing import Annotated, Any, TypeVar

import typer

from irtfish.options import Names, flag

Command = TypeVar("Command", bound=Callable[..., None])
DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A CSV, Excel, SPSS or Parquet file, or - for standard input."
    ),
]


def _parameter(declared: Field[Any]) -> inspect.Parameter:
    name, kind, default = flag(declared.name), declared.type, declared.default
    if default is True:
        name = f"{name}/--no-{name[2:]}"
    if kind == Names:  # Given twice, a list grows rather than losing its first part.
        kind, default = list[str] | None, None
    option = typer.Option(
        name,
        help=declared.metadata["help"],
        metavar=declared.metadata["metavar"],
        show_default=bool(default),
    )
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind, option],
    )


def with_options(*groups: type, only: Container[str] | None = None) -> Callable[[Command], Command]:
    """Put the groups' options in the place of a command's `**options`."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters.values()
        declared = [one for group in groups for one in fields(group)]
        parameters = [p for p in own if p.kind is not p.VAR_KEYWORD]
        parameters += [_parameter(one) for one in declared if only is None or one.name in only]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The parsed options as the API takes them."""
    return {
        name: ",".join(value) if isinstance(value, list) else value
        for name, value in options.items()
        if value is not None
    }
