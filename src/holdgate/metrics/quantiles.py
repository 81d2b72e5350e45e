"""The quantiles that bounds are made of.

SciPy is imported at the first call, since the commands that only show a stored verdict load the metrics too.
"""


def inverse_beta(a: float, b: float, probability: float) -> float:
    """The value that Beta(a, b) stays below with this probability."""
    import scipy

    return float(scipy.special.betaincinv(a, b, probability))


def inverse_normal(probability: float) -> float:
    """The value that the standard normal distribution stays below with this probability."""
    import scipy

    return float(scipy.special.ndtri(probability))
