"""`verdictd serve`. It is the one command that needs every part, so it stands above the others."""

import gc

import click
lazy import msgspec

from verdictd.daemon.host.home import Home
lazy from verdictd.daemon.host.config import load_config
lazy from verdictd.daemon.main.serve import serve
lazy from verdictd.daemon.mcp.toolbox import all_tools

_ALLOCATIONS_PER_COLLECTION = 10_000  # At the usual 2,000, calls that are only waiting for a commit set one off.


@click.command("serve")
@click.option("--check", is_flag=True, help="Only read config.toml, and print the settings as JSON.")
def command(check: bool) -> None:
    """Run the daemon in the foreground. SIGHUP makes it read config.toml again.

    \b
      verdictd serve --check
    """
    home = Home.from_environment()
    if check:
        click.echo(msgspec.json.format(msgspec.json.encode(load_config(home.config))))
    else:
        # What the imports make lives as long as the daemon, so no collection need look at it, now or later.
        gc.disable()
        loaded_serve = serve  # The first use of a lazy name imports it.
        all_tools()
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        gc.enable()
        loaded_serve(home)
