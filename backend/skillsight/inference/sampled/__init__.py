"""Inference at given parameters by sampling each student's attributes, θ and random effects.

It applies where the likelihood is not a sum over enumerated latent classes: to longitudinal models, and
to models with too many profiles. The samplers of `estimation.mcmc` use the same person-level updates.
Each name loads on first use, so that `has_few_profiles` does not import numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
