"""Likelihoods, posteriors and expected counts at given parameters, exact or sampled.

Results and analyses reach the compiled kernels only through these names. Each loads on first use, so a
process that only reads stored results never imports numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
