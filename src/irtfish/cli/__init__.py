"""The command line: parse, call the API, print, and set the exit code.

Every module here imports NumPy and the API only inside its command, so that --help is instant.
"""

import gc
import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO

from irtfish.errors import InputError, IrtfishError, cause_of
from irtfish.system.host import stoppable
from irtfish.system.threads import limit_libraries
from irtfish.wording import printable


class _Output(io.FileIO):
    """A reader that has seen enough, such as `head`, changes neither results nor exit code."""

    def write(self, data: Any, /) -> int:
        with suppress(BrokenPipeError):
            return super().write(data)
        return len(data)


def _reopened(stream: TextIO) -> TextIO:
    """Without a buffer, so that no failure to write is put off until Python exits."""
    output = _Output(os.dup(stream.fileno()), "w")
    return io.TextIOWrapper(output, stream.encoding, "backslashreplace", write_through=True)


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory."
    return (
        f"{cause_of(error)}." if isinstance(error, OSError) and not error.filename else str(error)
    )


def main() -> None:
    limit_libraries()
    # At its usual pace, the garbage collector takes a fifth of the time that the imports do.
    gc.set_threshold(2_000_000)
    for name in ("stdout", "stderr"):
        with suppress(AttributeError, OSError):  # It is closed, or it is no file.
            setattr(sys, name, _reopened(getattr(sys, name)))

    from irtfish.cli.app import app

    try:
        with stoppable():  # Already while importing, as cmdstanpy makes a temporary folder then.
            app(prog_name="irtfish")
    except (IrtfishError, OSError, MemoryError) as error:
        with suppress(OSError):
            print(f"Error: {printable(_message(error))}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", InputError.exit_code))
    finally:
        gc.freeze()  # Python need not search all the libraries for garbage as it exits.
