"""Progress and notices, on standard error, and the time that each stage takes."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from irtfish.text import printable

_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    """One line that updates itself in a terminal, and plain timestamped lines anywhere else."""

    def __init__(self, quiet: bool = False, label: str = "") -> None:
        self.seconds: dict[str, float] = {}
        self._quiet = quiet
        self._label = f"{label}: " if label else ""
        self._terminal = sys.stderr is not None and sys.stderr.isatty()
        self._doing = ""
        self._began = self._logged = time.monotonic()

    @contextmanager
    def stage(self, name: str, doing: str) -> Iterator[None]:
        """Announce some work, and add its duration to `seconds[name]`."""
        self._doing, self._began = doing, time.monotonic()
        began = self._began
        self._show(doing)
        try:
            yield
        finally:
            self.seconds[name] = round(self.seconds.get(name, 0) + time.monotonic() - began, 3)
            self._erase()

    def update(self, fraction: float | None = None) -> None:
        """Show that the current stage is still running, and how far it has come if known."""
        now = time.monotonic()
        if self._terminal or now - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            share = "" if fraction is None else f"{min(fraction, 1):.0%}, "
            self._show(f"{self._doing} ({share}{now - self._began:.0f} s)")

    def notice(self, text: str) -> None:
        """Say something that stays on the screen."""
        self._erase()
        self._write(text + "\n")

    def _show(self, text: str) -> None:
        self._erase()
        self._logged = time.monotonic()
        self._write(text if self._terminal else text + "\n")

    def _erase(self) -> None:
        if self._terminal and not self._quiet:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _write(self, text: str) -> None:
        if not self._quiet:
            stamp = "" if self._terminal else f"{datetime.now():%Y-%m-%d %H:%M:%S} "
            print(stamp + printable(self._label + text), end="", file=sys.stderr, flush=True)
