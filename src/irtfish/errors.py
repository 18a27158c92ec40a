"""The failures that a user can mend, each with its exit code."""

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
