"""Labels are sorted into kinds as a dictionary would sort them."""

import numpy as np
import pytest

from irtfish.core.patterns import kinds, marks


@pytest.mark.parametrize("n_labels", [0, 1, 2, 40, 1000])
def test_kinds_are_numbered_as_they_come(n_labels):
    labels = np.random.default_rng(n_labels).choice(marks(30), n_labels)
    places = {}
    for place, label in enumerate(labels):
        places.setdefault(label, place)
    first, kind = kinds(labels)
    assert first.tolist() == list(places.values())
    assert kind.tolist() == [list(places).index(label) for label in labels]
