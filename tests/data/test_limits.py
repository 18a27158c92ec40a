import gzip

import pytest

from irtfish.data import limits


@pytest.mark.parametrize("name", ["clean.csv", "long.csv"])
@pytest.mark.parametrize("limit", ["BYTES", "CELLS", "PERSONS", "ITEMS"])
def test_limits(read, monkeypatch, name, limit):
    monkeypatch.setattr(limits, limit, 5)
    assert f"more than 5 {limit.lower()}" in read.refusal(name)


def test_the_limit_on_bytes_holds_after_unpacking(read, saved, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", 10_000)
    assert "10,000 bytes" in read.refusal(saved(gzip.compress(b"0,1\n" * 10_000)))
