"""Asks a generative model whether an objective's evidence satisfies its `done_when`."""

from trailhound.engine.jobs import JudgeJob
from trailhound.engine.results import JudgeResult
from trailhound.models.generative import BudgetExhaustedError, ModelError
from trailhound.pipeline.attempt import ActivityAttempt
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.model_budget import ModelErrorHandler, StoredBudget, load_model_usage


async def judge_evidence(context: CrawlContext, job: JudgeJob, attempt: ActivityAttempt) -> JudgeResult:
    """Return the model's verdict on the evidence in `job`."""
    model, spec, result = context.services.generative_model, context.config.spec, JudgeResult()
    assert model is not None
    objective = context.config.objectives[job.objective]
    evidence = [record.to_json() for record in job.evidence]
    try:
        verdict = await model.judge_objective(StoredBudget(context.storage, spec.limits), objective, evidence)
        result.met, result.reason = verdict.met, verdict.reason[:1000]
    except (ModelError, BudgetExhaustedError) as error:
        ModelErrorHandler(spec, attempt, result).handle_error(error)
    result.usage = await load_model_usage(context.storage, spec)
    return result
