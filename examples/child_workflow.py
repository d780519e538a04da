"""Runs a crawl as a child of your own workflow, in your own worker.

Needs a Temporal server: `temporal server start-dev`, or the one that TEMPORAL_ADDRESS names.
"""

import asyncio
import os
import uuid

from pydantic import BaseModel
from temporalio import workflow
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Worker

import trailhound


class Plan(BaseModel):
    name: str
    price: float


@workflow.defn
class CheapestPlan:
    """Crawls one pricing page and returns its cheapest plan."""

    @workflow.run
    async def run(self, pricing_url: str) -> Plan:
        objective = {
            "name": "plans",
            "goal": "find the subscription plans",
            "schema": Plan.model_json_schema(),
            "selectors": {"each": ".plans tbody tr", "fields": {"name": "./td[1]", "price": "./td[2]"}},
        }
        spec = {"seeds": [pricing_url], "objectives": [objective], "follow": "none", "model": None}
        # The child's id is the crawl's id. Its result is the progress with the evidence.
        result = await workflow.execute_child_workflow(
            "Crawl", spec, id=f"{workflow.info().workflow_id}-crawl"
        )
        plans = [Plan(**record["data"]) for record in result["evidence"]["plans"]]
        return min(plans, key=lambda plan: plan.price)


async def main() -> None:
    from trailhound.demo import serve_demo_site  # Imported here to keep it out of the workflow sandbox.

    address = os.environ.get("TEMPORAL_ADDRESS", "localhost:7233")
    client = await Client.connect(address, data_converter=pydantic_data_converter)
    # The demo site is on loopback, which a worker may reach only if it trusts the seeds.
    plugin = trailhound.TrailhoundPlugin(trust_seeds=True)
    async with Worker(client, task_queue="pricing", workflows=[CheapestPlan], plugins=[plugin]):
        with serve_demo_site() as home_url:
            pricing_url = f"{home_url}product/pricing.html"
            plan = await client.execute_workflow(
                CheapestPlan.run, pricing_url, id=f"cheapest-{uuid.uuid4()}", task_queue="pricing"
            )
    print(f"The cheapest plan is {plan.name}, at ${plan.price:g}.")


if __name__ == "__main__":
    asyncio.run(main())
