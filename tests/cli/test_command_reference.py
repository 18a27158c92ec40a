"""docs/commands.md says what --help says."""

from cli_reference import reference
from helpers import ROOT


def test_the_command_reference_is_current():
    written = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert written == reference(), "Run `make docs`."
