"""The scales on which parameters are estimated, priors live and noise acts."""

import math

import numpy as np

from odebayes.arrays import Floats

# The natural logarithm of each scale's base; 0 stands for the linear scale.
LOG_BASES = {"lin": 0.0, "log": 1.0, "log10": math.log(10)}


def to_linear(x: Floats, log_base: Floats | float) -> Floats:
    return np.where(log_base == 0, x, np.exp(x * log_base))


def from_linear(values: Floats | float, log_base: Floats | float) -> Floats:
    logarithm = np.where(log_base == 1, np.log(values), np.log10(values))
    return np.where(log_base == 0, values, logarithm)


def stretch(values: Floats, log_base: Floats | float) -> Floats:
    """The derivative of the linear value by the scaled one."""
    return np.where(log_base == 0, 1.0, values * log_base)


@np.errstate(all="ignore")
def linear(x: Floats | float, scale: str) -> Floats:
    """Values of one quantity, for tables and figures. An interval's open end stays infinite."""
    x = np.asarray(x)
    return np.where(np.isinf(x), x, to_linear(x, LOG_BASES[scale]))
