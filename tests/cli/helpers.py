"""Small sites and specs for the CLI tests."""

import json
import shlex

from tests.support.site import make_page

TITLES_OBJECTIVE = {"name": "titles", "goal": "titles", "selectors": {"fields": {"title": "h1"}}}


def make_page_chain(page_count):
    """Return the routes of `page_count` pages, each of which links to the next."""
    paths = ["/", *(f"/{index}" for index in range(1, page_count))]
    return {
        path: make_page(f"Page {index}", *paths[index + 1 : index + 2]) for index, path in enumerate(paths)
    }


def write_spec(directory, *seeds, objective=TITLES_OBJECTIVE, **overrides):
    """Write a spec that needs no model to `directory`, and return its path."""
    path = directory / "spec.json"
    spec = {"seeds": seeds, "objectives": [objective], "model": None, "follow": "all", **overrides}
    path.write_text(json.dumps(spec))
    return path


def parse_suggested_command(output, purpose):
    """Return the arguments of the command that `output` suggests for `purpose`, split as by a shell."""
    program, *arguments = shlex.split(output.partition(f"{purpose}: ")[2].splitlines()[0])
    assert program == "trailhound"
    return arguments
