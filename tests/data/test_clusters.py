import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

import irtfish
from irtfish.data import clusters

FIVE = "5 sets that appear to measure different things: (E*); (A*); (C*); (N*); (O*)."


@pytest.fixture
def inventory(read):
    return pd.read_csv(read.inputs / "ipip50_cut.csv.gz").drop(columns=["gender", "age"])


def test_inspect_names_the_scales_and_reverses_nothing(inventory):
    assert any(FIVE in notice for notice in irtfish.inspect(inventory).description.notices)


def test_a_fit_of_opposed_scales_is_sent_to_one_of_them(read, saved, inventory):
    path = saved(inventory)
    assert read.refusal(path).endswith("--items='E*'")
    assert read.mended(path).digest == read(inventory.filter(like="E")).digest


@pytest.mark.parametrize("scale", "EACNO")
def test_each_scale_alone_raises_no_alarm(read, inventory, scale):
    assert not any("sets" in notice for notice in read(inventory, items=f"{scale}*").notices)


def test_items_are_reversed_within_their_scale(read, inventory):
    turned = ["E2", "A1", "A3", "N4", "O2"]
    inventory[turned] = 6 - inventory[turned]
    assert read.refusal(inventory, one_trait=False).endswith(f"reverse={tuple(turned)}")


@pytest.mark.parametrize("name", ["education", "v51"])
def test_background_with_codes_like_the_items(read, inventory, name):
    inventory[name] = np.random.default_rng(0).integers(1, 5, len(inventory))
    assert read.refusal(inventory, one_trait=False).endswith(f"exclude=('{name}',)")


@pytest.mark.parametrize("name", ["aggression", "science", "lsat7", "maths5"])
def test_one_scale(read, name):
    assert not any("sets" in notice for notice in read(read.data / f"{name}.csv").notices)


@pytest.mark.parametrize("seed", range(8))
def test_items_are_gathered_as_by_scipys_average_linkage(seed):
    rng = np.random.default_rng(seed)
    unit = rng.normal(size=(rng.integers(6, 40), rng.integers(2, 6)))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    likeness = np.abs(unit @ unit.T)
    tree = linkage((1 - likeness)[np.triu_indices(len(unit), 1)], "average")
    label = fcluster(tree, 1 - clusters._GATHERED, "distance")
    expected = [np.flatnonzero(label == k).tolist() for k in dict.fromkeys(label)]
    assert [members.tolist() for members in clusters._gathered(likeness)] == expected
