"""The `trailhound` command. Each subcommand imports its dependencies when it runs, to keep startup fast."""

import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from trailhound.cli.commands import ask, control, crawl, monitor, preview, query, server, setup
from trailhound.cli.exit_codes import run_and_exit
from trailhound.cli.options import format_examples


class _CommandGroup(click.Group):
    """A group that keeps its commands in registration order and exits without extra output."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the command names in registration order, which is the order that a new user needs."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        """Run the subcommand. By default, click treats a closed pipe as a failure and prints on Ctrl-C."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            return None
        except KeyboardInterrupt:
            raise click.Abort from None


@click.group(
    "trailhound",
    cls=_CommandGroup,
    commands=[
        *crawl.COMMANDS,
        *preview.COMMANDS,
        *ask.COMMANDS,
        *query.COMMANDS,
        *monitor.COMMANDS,
        *control.COMMANDS,
        *server.COMMANDS,
        *setup.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=format_examples(
        "trailhound demo",
        'trailhound crawl example.com --goal "How much does the Basic plan cost?"',
        "trailhound crawl --spec prices.yaml --id prices -o prices.csv",
    ),
)
@click.version_option(package_name="trailhound", message="%(prog)s %(version)s")
def command_group() -> None:
    """A web crawler that looks for what you ask, and resumes after a crash."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command with `arguments`, by default those of the process, and exit."""
    argv = list(sys.argv[1:] if arguments is None else arguments)
    # `obj` gives commands their own arguments, so that they can print the command line that resumes a crawl.
    run_and_exit(lambda: command_group.main(argv, prog_name="trailhound", standalone_mode=False, obj=argv))
