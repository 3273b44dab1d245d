"""The engine "mcmc": several samplers, one of which `select_sampler` chooses for each model.

`samplers` has the chains, and `updates` has the conditional updates of the parameters that they compose.
Each name loads on first use, so selecting a sampler and estimating its cost do not import numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
