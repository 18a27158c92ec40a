import numpy as np
import pytest

from irtfish.data.regression import regression_for
from irtfish.errors import InputError
from irtfish.options import Modelling


@pytest.fixture
def people(clean):
    return clean.assign(age=np.arange(80) % 40 + 20, site=["a", "b", "b", "c"] * 20)


def test_predictors_are_group_indicators_and_standardised_covariates(read, people):
    responses = read(people, variables=["age"], factors=["site"])
    regression = regression_for(responses, Modelling(group="site"))
    assert regression.groups == ("b", "a", "c")  # The largest is the reference.
    age, site = people["age"], people["site"]
    expected = np.column_stack([site == "a", site == "c", (age - age.mean()) / age.std(ddof=0)])
    predictors = regression.dataset(responses).predictors[responses.pattern_of]
    np.testing.assert_allclose(predictors, expected)


def test_a_determined_covariate_is_named(read, people):
    responses = read(people.assign(born=2000 - people["age"]), variables=["age", "site", "born"])
    with pytest.raises(InputError, match="Covariate 'born' is fully determined by the other"):
        regression_for(responses, Modelling())


def test_a_numeric_covariate_has_no_reference_level(read, people):
    responses = read(people, variables=["age", "site"])
    with pytest.raises(InputError, match="covariate or group, and 'age' is none"):
        regression_for(responses, Modelling(reference="site=a,age=20"))
