"""The failures that a user can mend, each with its exit code."""

import errno
import os

UNTRUSTED_EXIT_CODE = 4


class IrtfishError(Exception):
    """A failure whose message is written for the user."""

    exit_code = 1


class InputError(IrtfishError, ValueError):
    """Bad data, options or paths. The message names the place, the cause and the remedy."""

    exit_code = 2


class ToolchainError(IrtfishError, RuntimeError):
    """CmdStan is missing, or cannot compile or run."""

    exit_code = 3


def cause_of(error: OSError) -> str:
    """Why a file could not be written."""
    if error.errno == errno.EFBIG:
        return "A file would exceed the limit on file size, which `ulimit -f` shows and sets"
    return os.strerror(error.errno) if error.errno else str(error)
