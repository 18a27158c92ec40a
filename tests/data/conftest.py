import shlex
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from irtfish.data.options import Reading
from irtfish.data.read import read_responses
from irtfish.errors import InputError


class Reader:
    """The reader as the tests use it: options as keywords, and categories as a plain matrix."""

    inputs = Path(__file__).parent / "inputs"
    data = Path(__file__).parents[2] / "data"

    def __call__(self, source, **options):
        if isinstance(source, str) and source != "-":
            source = self.inputs / source
        reading = {f.name: options.pop(f.name) for f in fields(Reading) if f.name in options}
        return read_responses(source, Reading(**reading), **options)

    def refusal(self, source, **options):
        with pytest.raises(InputError) as caught:
            self(source, **options)
        return str(caught.value)

    def mended(self, source, **options):
        """Read with the command that the refusal ends with."""
        _, _, path, *words = shlex.split(self.refusal(source, **options).splitlines()[-1])
        pairs = (word.removeprefix("--").partition("=") for word in words)
        return self(Path(path), **{k.replace("-", "_"): value or True for k, _, value in pairs})

    def assert_clean(self, responses):
        expected = self("clean.csv")
        assert responses.digest == expected.digest
        assert list(responses.ids) == list(expected.ids)

    @staticmethod
    def matrix(responses):
        """(persons in the file, items) categories, with -1 for no response."""
        patterns = responses.patterns
        structure, entries = patterns.structure, patterns.chosen.tocoo()
        dense = np.full((len(patterns) + 1, structure.n_items), -1)
        dense[entries.row, structure.item[entries.col]] = structure.category[entries.col]
        return dense[responses.pattern_of]


@pytest.fixture(scope="session")
def read():
    return Reader()


@pytest.fixture
def clean():
    return pd.read_csv(Reader.inputs / "clean.csv", dtype={"id": str})


@pytest.fixture
def saved(tmp_path):
    """Write a frame, text or bytes to a file."""

    def save(content, name="my data.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def simulate():
    """Graded responses with codes from `lowest`, one item for each entry of `categories`."""

    def draw(persons, categories, lowest=1, slopes=1.5, seed=0):
        rng = np.random.default_rng(seed)
        noise = rng.logistic(size=(persons, len(categories)))
        latent = (
            rng.normal(size=(persons, 1)) * slopes + noise + rng.normal(0, 0.5, len(categories))
        )
        return pd.DataFrame(
            {
                f"q{k + 1}": lowest + np.digitize(latent[:, k], np.linspace(-4, 4, n + 1)[1:-1])
                for k, n in enumerate(categories)
            }
        )

    return draw


@pytest.fixture
def text(read):
    return (read.inputs / "clean.csv").read_text(encoding="utf-8")


@pytest.fixture
def booklets(simulate):
    frame = simulate(1400, [2] * 70, lowest=0)
    first = 5 * (np.arange(1400) % 14)
    return frame.where((np.arange(70) - first[:, None]) % 70 < 10)
