from . import evaluation as evaluation
from . import model as model
from . import reading as reading
from .data import Dataset as Dataset
from .data import QMatrix as QMatrix
from .errors import InputError as InputError
from .evaluation import AnalysisResult as AnalysisResult
from .evaluation import Evaluation as Evaluation
from .evaluation import analyse as analyse
from .evaluation import evaluate as evaluate
from .evaluation.models.compare import compare as compare
from .fitting import fit as fit
from .fitting.q_estimation import estimate_q as estimate_q
from .options import FitOptions as FitOptions
from .reading import load as load
from .results.calibration import Calibration as Calibration
from .results.diagnosis import Thresholds as Thresholds
from .results.loading import load_result as load_result
from .results.q_estimate import QEstimate as QEstimate
from .results.result import Result as Result
from .results.scoring_result import ScoringResult as ScoringResult
from .simulation import Simulation as Simulation
from .simulation import simulate as simulate

__version__: str
