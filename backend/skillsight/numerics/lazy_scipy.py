"""SciPy, loaded on first use, so that importing the fit options and the model package stays fast."""

import lazy_loader

scipy = lazy_loader.load("scipy")
