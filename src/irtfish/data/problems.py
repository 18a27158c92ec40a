"""Gather a file's problems into one message that ends with the mended command."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from irtfish.data.options import Reading
from irtfish.errors import InputError
from irtfish.options import as_arguments, non_defaults

_MOST_SHOWN = 20  # about one screen


class Problems:
    """The problems and notices met so far, and the options that would mend the problems."""

    def __init__(self, reading: Reading, command: Sequence[str] | None) -> None:
        """`command` is the user's command without the reading options; None for data in memory."""
        self.notices: list[str] = []
        self.table_notices: Sequence[str] = ()  # how it was found, which may be the real fault
        self.takes_id = False  # whether the mended command may name an ID column
        self.hopeless = False  # whether any mended command would only fit nonsense
        self._found: list[str] = []
        self._given = self._mended = reading
        self._command = command
        self._needs_user = False

    def add(self, text: str, **more: Iterable[str]) -> None:
        """Record a problem, and the entries that it adds to list options."""
        self._found.append(text)
        self._needs_user |= not more
        for name, entries in more.items():
            self.change(**{name: tuple(dict.fromkeys([*getattr(self._mended, name), *entries]))})

    def change(self, **options: Any) -> None:
        """Set options of the mended command."""
        self._mended = replace(self._mended, **options)

    def add_mended(self, text: str, **options: Any) -> None:
        """Record a problem that setting these options mends."""
        self._found.append(text)
        self.change(**options)

    def __bool__(self) -> bool:
        return bool(self._found)

    def all_notices(self) -> tuple[str, ...]:
        return (*self.table_notices, *self.notices)

    def error(self) -> InputError:
        lines = self._found
        if len(lines) > 1:
            lines = [f"The data have {len(lines)} problems.", *(f"- {line}" for line in lines)]
        if len(self._found) > _MOST_SHOWN:
            lines[_MOST_SHOWN + 1 :] = [f"- And {len(self._found) - _MOST_SHOWN:,} more."]
        lines = [*self.table_notices, *lines]
        if self._mended != self._given and not self.hopeless:
            start = "After the changes above" if self._needs_user else "If that is what you mean"
            verb = "pass" if self._command is None else "run"
            lines = [*lines, "", f"{start}, {verb}:", f"  {self._mended_command()}"]
        return InputError("\n".join(lines))

    def _mended_command(self) -> str:
        if self._command is None:
            keywords = non_defaults(self._mended)
            return ", ".join(f"{name}={value!r}" for name, value in keywords.items())
        return " ".join([shlex.join(self._command), *map(_quoted, as_arguments(self._mended))])


def _quoted(argument: str) -> str:
    """Only the value is quoted, as a user would type it."""
    name, equals, value = argument.partition("=")
    return f"{name}={shlex.quote(value)}" if equals else name
