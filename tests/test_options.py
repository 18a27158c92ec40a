import pytest

from irtfish.errors import InputError
from irtfish.options import Modelling, Running, as_arguments, non_defaults


def test_only_options_that_differ_from_their_defaults_are_listed():
    groups = Modelling(link="logit", slopes=True), Running(seed=0, chains=4)
    assert non_defaults(*groups) == {"slopes": True, "seed": 0}


def test_options_are_written_as_they_are_typed():
    running = Running(seed=7, checks=False, quiet=True)
    assert as_arguments(running) == ["--seed=7", "--no-checks", "--quiet"]


def test_a_written_list_is_read_back_the_same():
    modelling = Modelling(covariates=["age", "income, net", 'a "b"'])
    (argument,) = as_arguments(modelling)
    assert Modelling(covariates=argument.removeprefix("--covariates=")) == modelling


def test_a_column_has_one_reference_level():
    with pytest.raises(InputError, match="gives sex more than one level"):
        Modelling(reference="site=a,sex=f,sex=m")
