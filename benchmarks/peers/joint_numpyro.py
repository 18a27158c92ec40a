"""The nine models with a parameter for each person, vectorised in NumPyro.

    python joint_numpyro.py MODEL DATA.csv WARM_UP DRAWS OUT.npz

Single precision, one chain, the default NUTS, and irtfish's priors. The saved CPU time is that
of the draws alone.
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.nn import logsumexp
from numpyro import distributions as dist
from numpyro.infer.hmc import hmc
from numpyro.infer.util import initialize_model


@jax.custom_jvp
def softplus(x):
    """JAX's own goes through log1p, which is several times slower on a CPU."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


softplus.defjvps(lambda tangent, _, x: tangent / (1 + jnp.exp(-x)))

LOGITS = {
    "fishburn1": lambda t, b: t + b,
    "sirm": lambda t, b: t - b,
    "fishburn2": lambda t, b: (x := 2 * jnp.exp(t + b)) + jnp.log((1 - jnp.exp(-x)) / 2),
    "fishburn3": lambda t, b: t + softplus(t) / np.log(2) * b,
    "fishburn4": lambda t, b: b + softplus(b) / np.log(2) * t,
    "fishburn5": lambda t, b: t + b + t * b,
}


def ordinal_log_lik(name, trait, threshold, y):
    """Each form touches no more of the categories than the model needs."""
    items, k = np.arange(y.shape[1]), threshold.shape[1]
    if name == "grm":
        edges = jnp.pad(threshold, [(0, 0), (1, 1)], constant_values=(-40, 40))
        chosen = (y[..., None] == np.arange(k + 1)).astype(np.float32)
        low, high = (jnp.einsum("pik,ik->pi", chosen, e) for e in (edges[:, :-1], edges[:, 1:]))
        widths = (chosen.sum(0) * jnp.log(-jnp.expm1(-jnp.diff(edges)))).sum()
        return widths - (softplus(low - trait) + softplus(trait - high)).sum()
    step = np.arange(k)[:, None, None]
    if name == "sequential":
        distance = trait - threshold.T[:, None, :]
        return ((y > step) * distance - (y >= step) * softplus(distance)).sum()
    cumulative = jnp.pad(jnp.cumsum(threshold, axis=1), [(0, 0), (1, 0)])
    totals = np.array([np.bincount(y[:, i], minlength=k + 1) for i in items])
    weights = np.arange(k + 1)[:, None, None] * trait - cumulative.T[:, None, :]
    return y.sum(1) @ trait[:, 0] - (totals * cumulative).sum() - logsumexp(weights, axis=0).sum()


def model(name, y):
    sd = numpyro.sample("trait_sd", dist.LogNormal(0, 1))
    trait = numpyro.sample("trait", dist.Normal(0, sd).expand([len(y), 1]))
    if name in LOGITS:
        x = LOGITS[name](trait, numpyro.sample("item", dist.Normal(0, 3).expand([y.shape[1]])))
        numpyro.factor("y", (y * x - softplus(x)).sum())
        return
    support = dist.constraints.ordered_vector if name == "grm" else dist.constraints.real_vector
    threshold = numpyro.sample("item", dist.ImproperUniform(support, (y.shape[1],), (y.max(),)))
    numpyro.factor("y", ordinal_log_lik(name, trait, threshold, y) - (threshold**2).sum() / 18)


def main(name, path, warm_up, draws, out):
    y = np.loadtxt(path, delimiter=",", skiprows=1, dtype=np.int32)
    start = numpyro.infer.init_to_uniform(radius=0.3)
    info = initialize_model(jax.random.key(1), model, model_args=(name, y), init_strategy=start)
    begin, advance = hmc(info.potential_fn)
    state = begin(info.param_info, int(warm_up), rng_key=jax.random.key(2))
    advance = jax.jit(advance)
    for _ in range(int(warm_up)):
        state = jax.block_until_ready(advance(state))
    began, kept = time.process_time(), []
    for _ in range(int(draws)):
        state = advance(state)
        kept.append(jax.device_get(state.z))
    seconds = time.process_time() - began
    values = [info.postprocess_fn(z) for z in kept]
    columns = [np.r_[np.ravel(draw["item"]), draw["trait_sd"]] for draw in values]
    np.savez(out, seconds=seconds, draws=columns)


if __name__ == "__main__":
    main(*sys.argv[1:])
