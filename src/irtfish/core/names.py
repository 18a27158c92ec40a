"""The names of the parameters that the Stan includes declare. Imports nothing heavy."""

# Those whose plain names a user's Stan file may have taken start with this. Results leave it off.
INCLUDED = "irt_par_"
GUESSING, SLOPE_DIF = f"{INCLUDED}guessing", f"{INCLUDED}slope_dif"
TESTLET_SD = f"{INCLUDED}testlet_sd"
SEVERITY = f"{INCLUDED}severity"
PARTIAL, CORRELATION = f"{INCLUDED}partial", f"{INCLUDED}correlation"  # as sampled and as reported

# These are integrated out in Stan, and drawn afterwards.
SEVERITY_SD, ITEM_SD = f"{INCLUDED}severity_sd", f"{INCLUDED}item_sd"
ITEM_INTERCEPT, ITEM_COEFFICIENT = f"{INCLUDED}item_intercept", f"{INCLUDED}item_coefficient"
ITEM_EXPLAINED = f"{INCLUDED}item_variance_explained"
DRAWN_AFTERWARDS = SEVERITY_SD, ITEM_INTERCEPT, ITEM_COEFFICIENT, ITEM_SD, ITEM_EXPLAINED

# The variables that describe persons, groups and raters. All others in Stan describe items.
POPULATION = (
    "trait_sd",
    "trait_mean",
    "trait_shape",
    "group_mean",
    "coefficient",
    PARTIAL,
    CORRELATION,
    TESTLET_SD,
    "dif",
    SLOPE_DIF,
    SEVERITY,
)
# As parameters.csv names all that is no part of an item's curves.
NOT_OF_ITEMS = tuple(name.removeprefix(INCLUDED) for name in (*POPULATION, *DRAWN_AFTERWARDS))


def is_parameter(name: str) -> bool:
    return name.startswith(INCLUDED) or not name.startswith("irt_")
