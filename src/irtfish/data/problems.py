"""Gather a file's problems into one message that ends with the mended command."""

import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from irtfish.data.options import Reading
from irtfish.data.roles import abridged
from irtfish.errors import InputError
from irtfish.options import as_arguments, non_defaults

MOST_NAMED = 40  # of the columns that are left out, which is about four lines
_MOST_SHOWN = 20  # about one screen
_MOST_ROUNDS = 8  # Each mends a kind of problem that hid the next, and there are fewer kinds.


class Problems:
    """The problems and notices met so far, and the options that would mend the problems."""

    def __init__(self, reading: Reading, command: Sequence[str] | None) -> None:
        """`command` is the user's command without the reading options; None for data in memory."""
        self.notices: list[str] = []
        self.table_notices: Sequence[str] = ()  # how it was found, which may be the real fault
        self.takes_id = False  # whether the mended command may name an ID column
        self.hopeless = False  # whether any mended command would only fit nonsense
        self.names: Collection[str] = ()  # of the columns and items, to shorten the command's lists
        self.reading = self._given = self._mended = reading  # `reading` is this round's
        self._found: list[str] = []
        self._rounds = self._earlier = 0  # before this one, and their problems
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
        return len(self._found) > self._earlier

    def withdraw(self) -> None:
        """Forget this round's problems, which only followed from the next one."""
        del self._found[self._earlier :]
        self._mended, self._needs_user, self.hopeless = self.reading, False, False

    @property
    def mending(self) -> bool:
        """Whether this round tries the options that earlier ones proposed."""
        return self._rounds > 0

    def next_round(self) -> bool:
        """Go on to try the mended options, unless the user must do something first."""
        if not self or self._needs_user or self.hopeless:
            return False
        if self._mended == self.reading or self._rounds == _MOST_ROUNDS:
            self._needs_user = True
            return False
        self.reading, self.notices = self._mended, []
        self._rounds, self._earlier = self._rounds + 1, len(self._found)
        return True

    def all_notices(self) -> tuple[str, ...]:
        return (*self.table_notices, *self.notices)

    def error(self) -> InputError:
        lines = found = list(dict.fromkeys(self._found))
        if len(lines) > 1:
            lines = [f"The data have {len(lines)} problems.", *(f"- {line}" for line in lines)]
        if len(found) > _MOST_SHOWN:
            lines[_MOST_SHOWN + 1 :] = [f"- And {len(found) - _MOST_SHOWN:,} more."]
        lines = [*self.table_notices, *lines]
        if self._mended != self._given and not self.hopeless:
            start = "After the changes above" if self._needs_user else "If that is what you mean"
            verb = "pass" if self._command is None else "run"
            lines = [*lines, "", f"{start}, {verb}:", f"  {self._mended_command()}"]
        return InputError("\n".join(lines))

    def _mended_command(self) -> str:
        lists: dict[str, Any] = {
            name: abridged(getattr(self._mended, name), self.names)
            for name in ("items", "exclude", "reverse")
            # A pattern in --items vouches for no column, so the user's lists stay as they are.
            if getattr(self._mended, name) != getattr(self._given, name)
        }
        mended = replace(self._mended, **lists)
        if self._command is None:
            keywords = non_defaults(mended)
            return ", ".join(f"{name}={value!r}" for name, value in keywords.items())
        return " ".join([shlex.join(self._command), *map(_quoted, as_arguments(mended))])


def _quoted(argument: str) -> str:
    """Only the value is quoted, as a user would type it."""
    name, equals, value = argument.partition("=")
    return f"{name}={shlex.quote(value)}" if equals else name
