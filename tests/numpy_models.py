"""The nine models in plain NumPy, written from their definitions and sharing nothing with Stan."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, ndtr

BINARY = ("fishburn1", "fishburn2", "fishburn3", "fishburn4", "fishburn5", "sirm")
ORDINAL = ("grm", "sequential", "pcm")
GAMMAS = {
    "softplus": lambda x: np.logaddexp(0, x) / np.log(2),
    "exp": np.exp,
    "identity": lambda x: x,
}

# Populations with mean 0 and SD 1. The second has a skewness of 1, and the third two equal peaks.
SHAPES = {
    "normal": stats.Normal(),
    "skewed": (stats.make_distribution(stats.gamma)(a=4) - 4) / 2,
    "two-peaked": stats.Mixture([stats.Normal(mu=side * 0.75**0.5, sigma=0.5) for side in (-1, 1)]),
}


def traits(shape, persons, rng):
    return SHAPES[shape].sample(persons, rng=rng)


def probabilities(model, trait, value, slope=1.0, link="logit", gamma="softplus", guessing=0.0):
    """(traits, categories) for one item. `value` is its parameter as parameters.csv reports it."""
    if guessing:
        known = probabilities(model, trait, value, slope, link, gamma)
        return (1 - guessing) * known + [0, guessing]
    cdf, g = {"logit": expit, "probit": ndtr}[link], GAMMAS[gamma]
    trait = np.asarray(trait, dtype=float)
    if model in BINARY:
        yes = {
            "fishburn1": lambda: cdf(slope * (trait + value)),
            "fishburn2": lambda: np.tanh(np.exp(trait) * value),
            "fishburn3": lambda: cdf(trait + g(trait) * value),
            "fishburn4": lambda: cdf(value + g(value) * trait),
            "fishburn5": lambda: cdf(trait + value + trait * value),
            "sirm": lambda: np.exp(trait) / (np.exp(trait) + value),
        }[model]()
        return np.column_stack([1 - yes, yes])
    distance = slope * (trait[:, None] - np.asarray(value))
    passed, failed, one = cdf(distance), cdf(-distance), np.ones((len(trait), 1))
    if model == "grm":
        return -np.diff(np.hstack([one, passed, 0 * one]), axis=1)
    if model == "sequential":
        return np.hstack([one, np.cumprod(passed, axis=1)]) * np.hstack([failed, one])
    weights = np.hstack([one, np.cumprod(passed / failed, axis=1)])
    return weights / weights.sum(axis=1, keepdims=True)


def item_values(model, items, rng, categories=5):
    """Values such as real tests have."""
    if model in ORDINAL:
        steps = np.linspace(-1.5, 1.5, categories - 1) if categories > 2 else np.zeros(1)
        return steps + rng.normal(0, 0.5, (items, 1)) + rng.uniform(-0.2, 0.2, (items, len(steps)))
    low = -0.6 if model in ("fishburn3", "fishburn5") else -1.5  # Below that, curves fall.
    values = rng.permutation(np.linspace(low, 1.5, items))
    return {"fishburn2": np.exp(values / 2 - 0.5), "sirm": np.exp(values)}.get(model, values)


def respond(model, trait, values, rng, slopes=None, guessing=None, **options):
    """A frame of responses. `trait` is (persons,), or (persons, items) to plant DIF or misfit."""
    trait = np.broadcast_to(np.reshape(trait, (len(trait), -1)), (len(trait), len(values)))
    columns = {}
    for i, value in enumerate(values):
        slope = 1.0 if slopes is None else slopes[i]
        options["guessing"] = 0.0 if guessing is None else guessing[i]
        below = np.cumsum(probabilities(model, trait[:, i], value, slope, **options), axis=1)
        columns[f"i{i + 1}"] = (rng.random((len(trait), 1)) > below[:, :-1]).sum(axis=1)
    return pd.DataFrame(columns).astype(np.int8)


def simulate(model, persons, items, seed, categories=5, trait_sd=1.0, missing=0.0, **options):
    """Responses, the item values and the traits."""
    rng = np.random.default_rng(seed)
    values, trait = item_values(model, items, rng, categories), rng.normal(0, trait_sd, persons)
    frame = respond(model, trait, values, rng, **options)
    return frame.mask(rng.random(frame.shape) < missing) if missing else frame, values, trait


def two_groups(model, seed, shifted=(2, 9, 15), persons=1000, items=20, size=0.6):
    """The second group is 0.5 higher, and finds some items harder."""
    rng = np.random.default_rng(seed)
    focal = np.arange(2 * persons) >= persons
    shift = np.isin(np.arange(items), shifted) * size
    trait = rng.normal(0.5 * focal, 1)[:, None] - focal[:, None] * shift
    frame = respond(model, trait, item_values(model, items, rng, categories=3), rng)
    return frame.assign(sex=np.where(focal, "m", "f")), shift


def two_stage_sample(easiness, rng, schools=60, pupils=40):
    """Abler schools are drawn more often, and within them abler boys and weaker girls.

    In the population the trait has mean 0 and SD 1.2 within each sex. Boys are 0.3 higher, and
    pupils with `z` of 1 are 0.4 higher than the others.
    """
    of_school = rng.normal(0, 0.7, 20 * schools)
    chance = expit(1.5 * of_school) + 0.2
    school = rng.choice(len(chance), schools, p=chance / chance.sum()).repeat(pupils)
    boy, z = rng.integers(0, 2, (2, len(school)))
    within = rng.normal(0, np.sqrt(1.2**2 - 0.7**2 - 0.2**2), len(school))
    trait = of_school[school] + within + 0.3 * (boy - 0.5) + 0.4 * (z - 0.5)
    kept = 0.2 + 0.6 * expit(within * (2 * boy - 1))
    frame = respond("fishburn1", trait, easiness, rng).assign(
        boy=boy, z=z, school=np.arange(schools).repeat(pupils), w=1 / (chance[school] * kept)
    )
    return frame[rng.random(len(school)) < kept].reset_index(drop=True)


def rated(model, trait, values, severity, each, rng, work_sd=0.0, halo_sd=0.0, **options):
    """A row for each person and each of their `each` raters, who are drawn at random.

    Raters of one item share an effect with `work_sd`, and one rater's items one with `halo_sd`.
    """
    n = len(trait)
    raters = np.argsort(rng.random((n, len(severity))), axis=1)[:, :each]
    seen = (trait[:, None] - severity[raters] + rng.normal(0, halo_sd, raters.shape))[..., None]
    seen = seen + rng.normal(0, work_sd, (n, 1, len(values)))
    frame = respond(model, seen.reshape(n * each, -1), values, rng, **options)
    labels = {"id": np.arange(n).repeat(each) + 1, "rater": [f"r{r + 1}" for r in raters.ravel()]}
    return pd.concat([pd.DataFrame(labels), frame], axis=1)
