"""One fit of a plan: its seeds, its folder, and the fingerprint of its inputs."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irtfish import models
from irtfish.cmdstan.build import source_digest

# Options that name a file or a folder, where a simulation's `values` may also be a word.
PATH_OPTIONS = ("key", "codebook", "anchor", "values")
# These change no result.
_INCIDENTAL = ("cores", "quiet")
_LONGEST_NAME = 100  # A file's name may have 255 bytes, and a staging folder adds to it.


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def seed_from(*parts: object) -> int:
    """48 bits, which spreadsheets keep whole, and which no two tasks will share."""
    return int(digest(*parts)[:12], 16)


def folder_name(name: str) -> str:
    """The name itself if it is plain, and otherwise one that no other name leads to."""
    plain = re.sub(r"^[.-]|[^A-Za-z0-9_.=+-]+", "_", name)[:_LONGEST_NAME]
    return name if plain == name else f"{plain}-{digest(name)[:8]}"


@dataclass(frozen=True)
class Task:
    """Holds only what JSON can, so that it can be sent to another process or another node."""

    condition: str
    replicate: int  # counted from 1
    label: str  # of the model with its options
    model: str  # a name, or an absolute path
    options: dict[str, Any]  # of `fit`, where they differ from the defaults
    seed: int
    data: str | None = None
    simulation: dict[str, Any] | None = None  # the arguments of `simulate`, apart from the seed
    data_seed: int | None = None

    def __str__(self) -> str:
        return f"{self.condition}, replicate {self.replicate}, {self.label}"

    @property
    def place(self) -> Path:
        return Path(folder_name(self.condition), str(self.replicate), folder_name(self.label))

    def folder(self, out: Path) -> Path:
        return out / "fits" / self.place


class Fingerprints:
    """Digests of all that tasks' results depend on. Each file is read once."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def _content(self, name: str) -> str:
        """A file counts by its bytes, so a study can be moved without being run again."""
        if name not in self._known:
            path = Path(name)
            try:
                with (path / "parameters.csv" if path.is_dir() else path).open("rb") as file:
                    self._known[name] = hashlib.file_digest(file, "sha256").hexdigest()
            except OSError:  # Running the task gives the cause.
                self._known[name] = "unreadable"
        return self._known[name]

    def _source(self, model: str) -> str:
        key = f"model {model}"
        if key not in self._known:
            self._known[key] = source_digest(models.find(model)[0])
        return self._known[key]

    def _settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in settings.items() if name not in _INCIDENTAL}
        paths = [name for name in PATH_OPTIONS if Path(kept.get(name, "")).is_absolute()]
        kept |= {name: self._content(kept[name]) for name in paths}
        return kept | ({"model": self._source(kept["model"])} if "model" in kept else {})

    def of(self, task: Task) -> str:
        return digest(
            self._settings({"model": task.model, **task.options}),
            task.seed,
            task.data and self._content(task.data),
            task.simulation and self._settings(task.simulation),
            task.data_seed,
        )
