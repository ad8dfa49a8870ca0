"""The commands that reach boards."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .options import BundlePath, Json, On, Settings, parsed

app = typer.Typer()

Hosts = Annotated[list[str] | None, Argument(metavar="HOST...", help="As for ssh: jetson, or user@192.168.55.1.")]


@app.command()
def flash(
    bundle: BundlePath,
    hosts: Hosts = None,
    rootfs: Annotated[Path | None, Option(help="A Linux_for_Tegra root file system, in place of hosts.")] = None,
    name: Annotated[str | None, Option(help="On the board. Default: the bundle's folder, less .alight.")] = None,
    backend: Annotated[str | None, Option(help="Default: tensorrt on a Jetson, and the faster elsewhere.")] = None,
    serve: Annotated[str | None, Option(help="A camera's number or a URL to run it on, as a service; or off.")] = None,
    settings: Settings = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be done, and change nothing.")] = False,
) -> None:
    """Make a bundle live on boards, each once it has passed its self-test there."""
    from .. import deploy
    from .display import say

    if bool(hosts) == bool(rootfs) or (rootfs and (serve or settings)):
        raise typer.BadParameter("Name either hosts or --rootfs. Only hosts take --serve.")
    if rootfs:
        image = deploy.flash_rootfs(bundle, rootfs, name=name, backend=backend, dry_run=dry_run)
        say(f"{image.name} {image.id[:12]} {'would be' if dry_run else 'is'} in {rootfs}, and goes live at boot.")
        say("With the board in recovery mode, run its command from Linux_for_Tegra. It ERASES the board.")
        for board, command in image.commands.items():
            say(f"  {board}: sudo {command}")
        return

    def described(done: deploy.Flashed) -> str:
        release = f"{done.name} {done.id[:12]}"
        if done.choice is None:
            installing = "install the runtime, " if done.installs else ""
            return f"would {installing}copy {len(done.copied)} files of {release}, test it and switch to it."
        trials, state = ", ".join(map(str, done.choice.trials)), "is live" if done.switched else "was live already"
        return f"{release} {state} in {done.path}, as {done.choice.variant} ({trials})."

    options = {"name": name, "backend": backend, "serve": serve, "dry_run": dry_run} | parsed(settings, deploy.flash)
    _conclude(deploy.flash(bundle, hosts or (), **options), described)


@app.command()
def rollback(
    hosts: Annotated[list[str], Argument(metavar="HOST...")],
    name: Annotated[str | None, Option(help="Needed where a board has several bundles.")] = None,
) -> None:
    """Make the release before the live one live again."""
    from ..deploy import rollback

    _conclude(rollback(hosts, name), lambda done: f"{done['name']} {done['live'][:12]} is live again.")


@app.command()
def status(host: str, json: Json = False) -> None:
    """Show a board's live releases."""
    from ..deploy import status
    from . import display

    found = status(host)
    if json:
        display.as_json(found)
        return
    rows = [
        {"name": name} | about | {"live": about["live"][:12], "previous": len(about["previous"])}
        for name, about in found.items()
    ]
    display.records(rows, json=False)
    if not rows:
        display.say(f"Nothing has been flashed to {host}.")


@app.command()
def doctor(on: On = None, json: Json = False) -> None:
    """Say what this machine or a board lacks, and how to mend that. Exits with 1 if Alight cannot run there."""
    import msgspec

    from ..deploy import doctor
    from . import display

    findings = doctor(on)
    display.records(msgspec.to_builtins(findings), json)
    raise typer.Exit(int(any(finding.state == "broken" for finding in findings)))


def _conclude(outcomes: Mapping[str, Any], described: Callable[[Any], str]) -> None:
    from ..runtime import CheckFailed
    from .display import say

    errors = [outcome for outcome in outcomes.values() if isinstance(outcome, Exception)]
    for host, outcome in outcomes.items():
        if outcome in errors:
            print(f"Error: {outcome}", file=sys.stderr)
        else:
            say(f"{host}: {described(outcome)}")
    raise typer.Exit(max((1 if isinstance(error, CheckFailed) else 2 for error in errors), default=0))
