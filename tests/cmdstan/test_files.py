import numpy as np
import pytest

from irtfish.cmdstan.files import read_draws, write_draws
from irtfish.core.draws import Draws

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(3))
def test_written_draws_are_read_back_to_the_last_bit(seed, tmp_path):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(20, 4)) * 10.0 ** rng.integers(-300, 300, (20, 4))
    draws = Draws(("a.1", "a.2", "ab", "b.1.1"), values)
    found = read_draws(write_draws(draws, tmp_path / "draws.csv"))
    np.testing.assert_array_equal(found.values, values)
    assert found.columns == {"a": slice(0, 2), "ab": slice(2, 3), "b": slice(3, 4)}


def test_numbers_that_json_or_single_precision_lack_are_read_without_a_warning(tmp_path):
    (tmp_path / "draws.csv").write_text("# comment\nlp__,x,y\n-inf,nan,inf\n\n-1e+60,0,1e-05\n")
    found = read_draws(tmp_path / "draws.csv", np.float32)
    assert found.names == ("irt_lp", "x", "y")
    np.testing.assert_allclose(found.values, [[-np.inf, np.nan, np.inf], [-np.inf, 0, 1e-5]])
