"""Commands that set up a machine, an editor or a shell."""

import click

from trailhound.cli import options
from trailhound.cli.output.text import print_json

_COMPONENTS = ("temporal", "model")


@click.command("install", epilog=options.format_examples("trailhound install", "trailhound install model"))
@click.argument("components", type=click.Choice(_COMPONENTS), nargs=-1)
def install_components(components: tuple[str, ...]) -> None:
    """Download Temporal and the local model ahead of time."""
    from trailhound.models.local import installer
    from trailhound.runtime.temporal_install import ensure_temporal_binary

    components = components or _COMPONENTS
    if "temporal" in components:
        print(f"Temporal     {ensure_temporal_binary()}", flush=True)
    if "model" in components:
        installer.install_model()
        print(f"Local model  {installer.get_model_directory()}")


@click.command("schema", epilog=options.format_examples("trailhound schema > spec.schema.json"))
def print_schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    from trailhound.cli.schema import build_spec_schema

    print_json(build_spec_schema())


@click.command(
    "completion",
    epilog=options.format_examples(
        'eval "$(trailhound completion bash)"   # in ~/.bashrc',
        'eval "$(trailhound completion zsh)"    # in ~/.zshrc, after compinit',
        "trailhound completion fish > ~/.config/fish/completions/trailhound.fish",
    ),
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def print_completion_script(context: click.Context, shell: str) -> None:
    """Print a script that completes commands, flags and ids."""
    from click.shell_completion import shell_complete

    shell_complete(
        context.find_root().command,
        ctx_args={},
        prog_name="trailhound",
        complete_var="_TRAILHOUND_COMPLETE",
        instruction=f"{shell}_source",
    )


COMMANDS = [install_components, print_schema, print_completion_script]
