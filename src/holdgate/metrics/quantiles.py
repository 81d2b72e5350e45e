"""The quantiles that bounds are made of.

SciPy is imported at the first call, since the commands that only show a stored verdict load the metrics too. Its
`cython_special` has the functions of `scipy.special` for single numbers, and cli/startup.py loads it quickly.
"""


def inverse_beta(a: float, b: float, probability: float) -> float:
    """The value that Beta(a, b) stays below with this probability."""
    from scipy.special.cython_special import betaincinv

    return float(betaincinv(float(a), float(b), float(probability)))


def inverse_normal(probability: float) -> float:
    """The value that the standard normal distribution stays below with this probability."""
    from scipy.special.cython_special import ndtri

    return float(ndtri(float(probability)))
