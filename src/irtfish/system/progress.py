"""Progress and notices, on standard error, and the time that each stage takes."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from irtfish.wording import printable

_SECONDS_BETWEEN_LOG_LINES = 30  # a sign of life that does not flood a job's log


class Progress:
    """One line that updates itself in a terminal, and plain timestamped lines anywhere else."""

    def __init__(self, quiet: bool = False, label: str = "") -> None:
        self.seconds: dict[str, float] = {}
        self._quiet = quiet
        self._label = f"{label}: " if label else ""
        self._terminal = sys.stderr is not None and sys.stderr.isatty()
        self._terminal &= os.getenv("TERM") != "dumb"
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

    def discard(self, name: str) -> None:
        """Count the time of a stage whose results are thrown away under `discarded`."""
        lost = self.seconds.get("discarded", 0) + self.seconds.pop(name, 0)
        self.seconds["discarded"] = round(lost, 3)

    def update(self, fraction: float | None = None) -> None:
        """Show that the current stage is still running, and how far it has come if known."""
        now = time.monotonic()
        if self._terminal or now - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            share = "" if fraction is None else f"{min(fraction, 1):.0%}, "
            self._show(f"{self._doing} ({share}{now - self._began:.0f} s)")

    def notice(self, text: str) -> None:
        """Say something that stays on the screen."""
        self._erase()
        stamp = "" if self._terminal else f"{datetime.now():%Y-%m-%d %H:%M:%S} "
        lines = printable(self._label + text).split("\n")
        self._write("".join(f"{stamp}{line}\n" for line in lines))

    def _show(self, text: str) -> None:
        self._logged = time.monotonic()
        if self._terminal:
            self._erase()
            line = printable(self._label + text).replace("\n", " ")
            self._write(line[: shutil.get_terminal_size().columns - 1])  # A wrapped one would stay.
        else:
            self.notice(text)

    def _erase(self) -> None:
        if self._terminal:
            self._write("\r\x1b[K")

    def _write(self, text: str) -> None:
        if not self._quiet and sys.stderr is not None:
            with suppress(OSError):  # A full or closed log must not cost the fit.
                print(text, end="", file=sys.stderr, flush=True)
