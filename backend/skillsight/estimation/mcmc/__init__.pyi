from .em_uncertainty import sample_around_em_estimate as sample_around_em_estimate
from .engine import add_deviance as add_deviance
from .engine import estimate_parameters as estimate_parameters
from .engine import sample_initial_parameters as sample_initial_parameters
from .selection import Sampler as Sampler
from .selection import select_sampler as select_sampler
