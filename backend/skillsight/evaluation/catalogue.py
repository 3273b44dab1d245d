"""Every analysis, as one table. A new one is a module and a row here."""

from skillsight.evaluation import settings
from skillsight.evaluation.analysis import Analysis

TOPICS = {
    "fit": "Fit",
    "items": "Items",
    "models": "Comparing models",
    "qmatrix": "The Q-matrix",
    "trust": "Trust",
    "planning": "Planning a test",
}

_ROWS = [
    Analysis("fit.m2", "Overall fit", "Does the model reproduce the items and their pairs?"),
    Analysis("fit.pairs", "Item-pair residuals", "Which pairs of items does the model get wrong?"),
    Analysis("fit.q3", "Yen's Q3", "Do some items go together beyond the skills they share?"),
    Analysis("fit.rmsd", "Item RMSD", "Which items depart from their modelled success?"),
    Analysis(
        "fit.predictive",
        "Predictive checks",
        "Do data drawn from the model look like the real ones?",
        settings.ReplicationSettings,
        is_slow=True,
    ),
    Analysis(
        "fit.persons",
        "Person fit",
        "Whose answers fit no profile?",
        settings.PersonFitSettings,
        names_students=True,
    ),
    Analysis("items.success", "Success by skill group", "How does each skill change an item's success?"),
    Analysis("items.quality", "Difficulty and discrimination", "Which items tell masters from the rest?"),
    Analysis(
        "models.compare", "Try them all", "Which model is best?", settings.ComparisonSettings, is_slow=True
    ),
    Analysis("models.rules", "A rule for each item", "Would a simpler rule do for an item?", is_slow=True),
    Analysis("qmatrix.pvaf", "Validation by PVAF", "Which skills explain each item?", settings.PvafSettings),
    Analysis(
        "qmatrix.stepwise", "Stepwise Wald tests", "Does an item need more skills, or fewer?", is_slow=True
    ),
    Analysis(
        "qmatrix.entries", "Entry by entry", "Would one changed entry raise the likelihood?", is_slow=True
    ),
    Analysis("qmatrix.identifiability", "Identifiability", "Can this Q-matrix pin the model down?"),
    Analysis(
        "reliability.accuracy",
        "Accuracy and consistency",
        "Can the calls be trusted?",
        settings.ThresholdSettings,
    ),
    Analysis("reliability.correlations", "Skill correlations", "Are the skills distinct?"),
    Analysis(
        "reliability.bootstrap",
        "Bootstrap standard errors",
        "How far would the estimates move with other students?",
        settings.ReplicationSettings,
        is_slow=True,
    ),
    Analysis(
        "reliability.dif",
        "Item bias",
        "Does an item favour a group, at equal skills?",
        settings.DifSettings,
        is_slow=True,
    ),
    Analysis(
        "planning.recovery",
        "Recovery check",
        "If this fit were the truth, would a new class give it back?",
        settings.RecoverySettings,
        is_slow=True,
    ),
    Analysis(
        "planning.plan",
        "Plan a test",
        "How well will each skill be diagnosed, and which added question helps most?",
        settings.PlanSettings,
        "q",
        is_slow=True,
    ),
    Analysis(
        "planning.study",
        "Simulation study",
        "How do class size and the choice of rule affect the diagnosis?",
        settings.StudySettings,
        "q",
        is_slow=True,
    ),
    Analysis(
        "planning.strategies",
        "Huo and de la Torre's study",
        "What does it cost to fit one strategy where there are two, or the reverse?",
        settings.StrategyStudySettings,
        "none",
        is_slow=True,
    ),
]
ANALYSES = {analysis.name: analysis for analysis in _ROWS}
