"""Data frames, Plotly figures and printed summaries of the library's objects.

Methods such as `Result.to_frame` delegate to this package, so it is the one package that lower layers may
import. Each name loads on first use, because pandas and Plotly are slow to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
