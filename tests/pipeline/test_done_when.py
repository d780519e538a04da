from tests.support.command import run_trailhound, run_trailhound_json
from tests.support.site import MockSite, make_page


def test_translated_done_when_meets_and_reopens_objective(tmp_path):
    plans = [("Basic Plus", "$19"), ("Basic", "Contact us"), ("Basic", "$9"), ("Pro", "$29")]
    routes = {
        f"/{index}": make_page(plan, f"/{index + 1}", body=f"<b>{price}</b>")
        for index, (plan, price) in enumerate(plans)
    }
    spec_path = tmp_path / "spec.yaml"
    spec_path.write_text(
        "follow: all\nobjectives: [{name: plans, goal: list the plans, "
        "schema: {properties: {plan: {type: string}, price: {type: [number, 'null']}}}, "
        "selectors: {fields: {plan: h1, price: b}}}]"
    )
    with MockSite(routes) as site:
        arguments = ["crawl", site.make_url("/0"), "--spec", spec_path, "--id", "plans", "--done-when"]
        result = run_trailhound(*arguments, "the Basic plan has a price")
        assert 'stop the search at a record where plan is "Basic" and price is an amount.' in result.stderr
        assert site.pages == ["/0", "/1", "/2"]
        progress = run_trailhound_json(*arguments, "a plan costs more than $20")["objectives"]["plans"]
        assert site.pages == ["/0", "/1", "/2", "/3"]
    assert progress["stop_reason"] == "met"
    assert progress["condition"] == "price is more than $20"
    assert "Set to null: price “Contact us”: " in run_trailhound("explain", "plans", "/1").stdout
