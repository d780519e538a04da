from tests.support.frontiers import get_paths, make_entry, make_frontier, make_redirect_status, take_all


def test_redirect_target_keeps_queue_position_of_source():
    frontier = make_frontier()
    frontier.top.push(make_entry("/old"))
    (source,) = take_all(frontier)
    frontier.top.push(make_entry("/later"))
    frontier.top.settle(source, make_redirect_status("/new"), now=0)
    assert get_paths(take_all(frontier)) == ["/new", "/later"]
