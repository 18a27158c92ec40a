"""What is read from a Stan file without Stan."""

import pytest

from irtfish.models.source import Parameter, declared_parameters, stated_priors, without_comments

PROGRAM = without_comments("""
functions { real easiness(real x) { return x; } }
parameters {
  #include include/population.stan
  vector[n_items] easiness, asym;  // vector[n_items] hidden;
  vector<lower=0>[n_slopes] slope;
  array[n_steps] real<lower = 0> gap;
  array[2] vector[n_items] by_wave;
  vector<lower=0, upper=1>[ n_items ] guessing;
  vector<multiplier=units(slope, item[1])>[n_steps] raw_step;
  sum_to_zero_vector[n_categories[1] - 1] step;
  real<lower=0> spread;
}
transformed parameters {
  vector[n_steps] threshold = f(raw_step, gap[1:2]), doubled = 2 * gap;
  for (i in 1:n_items) { real inner = 1; threshold[i] += inner; }
  vector[n_items] last;
}
model { vector[n_items] local; guessing ~ beta(5, 17); }
""")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("easiness", Parameter("vector", "item", False)),
        ("asym", Parameter("vector", "item", False)),
        ("slope", Parameter("vector", "item", True)),
        ("gap", Parameter("real", "step", True)),
        ("by_wave", Parameter("vector", None, False)),
        ("guessing", Parameter("vector", "item", False)),
        ("raw_step", Parameter("vector", "step", False)),
        ("step", Parameter("sum_to_zero_vector", None, False)),
        ("spread", Parameter("real", None, True)),
        ("threshold", Parameter("vector", "step", False)),
        ("doubled", Parameter("vector", "step", False)),
        ("last", Parameter("vector", "item", False)),
    ],
)
def test_each_form_of_declaration_is_read(name, expected):
    assert declared_parameters(PROGRAM)[name] == expected


def test_nothing_else_is_taken_for_a_parameter():
    assert len(declared_parameters(PROGRAM)) == 12


def test_a_prior_is_read_from_its_statement():
    assert stated_priors(PROGRAM) == {"guessing": ("beta", "5, 17")}
