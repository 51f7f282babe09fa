"""The client of Leadline, which tells a lab which experiment to run next.

lab = leadline.connect("localhost:50051")
campaign = lab.campaign("suzuki", maximize="yield", parameters={"temp": (20.0, 90.0)})
trial = campaign.suggest()
campaign.tell(trial, {"yield": 71.2})
"""

from leadline.algorithms import Algorithm, Option
from leadline.campaign import Campaign
from leadline.datasets import Column, Dataset
from leadline.errors import (
    Cancelled,
    Conflict,
    Exhausted,
    Finished,
    InvalidArgument,
    LeadlineError,
    LeadlineWarning,
    NotFound,
    ResourceExhausted,
    Unavailable,
)
from leadline.files import File
from leadline.findings import Added, Best, Objective, OutputReport, Prediction, Report, Status
from leadline.jobs import Job
from leadline.kernels import Gram
from leadline.lab import Lab, connect
from leadline.models import FitReport, Model
from leadline.optimizers import Minimum
from leadline.parameters import Choice, Range
from leadline.studies import Audit, Evaluation, Importance, Sensitivity, Shapley
from leadline.trials import (
    Amendment,
    Batch,
    Expectation,
    Experiment,
    Reading,
    Suggestion,
    Trial,
    Trials,
)
from leadline.validation import Candidate, Comparison, Fold, Split

__all__ = [
    "Added",
    "Algorithm",
    "Amendment",
    "Audit",
    "Batch",
    "Best",
    "Campaign",
    "Cancelled",
    "Candidate",
    "Choice",
    "Column",
    "Comparison",
    "Conflict",
    "Dataset",
    "Evaluation",
    "Exhausted",
    "Expectation",
    "Experiment",
    "File",
    "Finished",
    "FitReport",
    "Fold",
    "Gram",
    "Importance",
    "InvalidArgument",
    "Job",
    "Lab",
    "LeadlineError",
    "LeadlineWarning",
    "Minimum",
    "Model",
    "NotFound",
    "Objective",
    "Option",
    "OutputReport",
    "Prediction",
    "Range",
    "Reading",
    "Report",
    "ResourceExhausted",
    "Sensitivity",
    "Shapley",
    "Split",
    "Status",
    "Suggestion",
    "Trial",
    "Trials",
    "Unavailable",
    "connect",
]
