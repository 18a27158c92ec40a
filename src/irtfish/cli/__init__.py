"""The command line: parse, call the API, print, and set the exit code.

Every module here imports NumPy and the API only inside its command, so that --help is instant.
"""

import gc
import os
import sys

from irtfish.errors import InputError, IrtfishError
from irtfish.host import THREAD_VARIABLES, stoppable
from irtfish.text import printable


def main() -> None:
    # BLAS would start a thread for each of the machine's cores, whatever the scheduler granted.
    for variable in THREAD_VARIABLES:
        os.environ[variable] = "1"
    # At its usual pace, the garbage collector takes a fifth of the time that the imports do.
    gc.set_threshold(2_000_000)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")

    from irtfish.cli.app import app

    try:
        with stoppable():  # Already while importing, as cmdstanpy makes a temporary folder then.
            app(prog_name="irtfish")
    except (IrtfishError, OSError, MemoryError) as error:
        message = "Out of memory." if isinstance(error, MemoryError) else str(error)
        print(f"Error: {printable(message)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", InputError.exit_code))
    finally:
        gc.freeze()  # Python need not search all the libraries for garbage as it exits.
