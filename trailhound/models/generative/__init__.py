"""Link rating, record extraction and judgment by a generative model. Every reply is validated."""

from trailhound.models.generative.budget import CallCost, ModelBudget
from trailhound.models.generative.errors import BudgetExhaustedError, KeyRefusedError, ModelError
from trailhound.models.generative.judge_task import Verdict
from trailhound.models.generative.model import GenerativeModel

__all__ = [
    "BudgetExhaustedError",
    "CallCost",
    "GenerativeModel",
    "KeyRefusedError",
    "ModelBudget",
    "ModelError",
    "Verdict",
]
