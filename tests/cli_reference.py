"""Print docs/commands.md, which is the help of every command."""

import re

from typer.testing import CliRunner

from irtfish.cli.app import app


def sections(words=()):
    text = (
        CliRunner().invoke(app, [*words, "--help"], prog_name="irtfish", terminal_width=100).output
    )
    yield f"## {' '.join(['irtfish', *words])}\n\n```\n{text}```\n"
    for name in re.findall(r"(?m)^  (\w+)", text.partition("\nCommands:")[2]):
        yield from sections([*words, name])


def reference():
    return "\n".join(["# Commands\n\n`make docs` writes this page from `--help`.\n", *sections()])


if __name__ == "__main__":
    print(reference(), end="")
