"""The commands, as the board carries them out. Nothing that serves changes before a self-test has passed."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from . import Job, Refused, Supplier, disk, environment, service
from .home import Home


class CheckFailed(Refused):
    pass


def preview(home: Home, job: Job, supplier: Supplier) -> dict[str, Any]:
    """What a flash would find."""
    lacking = disk.lacking(home.path / "bundles" / job["id"], job["bundle"])
    return {"installed": environment.installed(home, job) is not None, "lacking": lacking}


def flash(home: Home, job: Job, supplier: Supplier) -> dict[str, Any]:
    with home.locked(supplier):
        bundle, python_home, copied = _stage(home, job, supplier)
        order = _kept_order(home, job["name"]) if job["serve"] is None else job["serve"]
        choice = _self_test(bundle, python_home, job["backend"], order, supplier)
        wanted = {
            "id": bundle.name,
            "environment": python_home.name,
            "backend": job["backend"],
            "variant": choice["variant"],
        }
        live = home.history(job["name"])[:1]
        if switched := not (live and wanted.items() <= live[0].items()):
            home.switch(home.record(job["name"], bundle, python_home, wanted))
        service.serve(home, job["name"], order, supplier)
        home.tidy()
        return {"choice": choice, "copied": copied, "switched": switched, "path": str(home.link(job["name"]))}


def rollback(home: Home, name: str | None, supplier: Supplier) -> dict[str, Any]:
    if not home.names():
        raise Refused("Nothing has been flashed to it.")
    with home.locked(supplier):
        names = home.names()
        if name not in names and (name or len(names) > 1):
            raise Refused(f"Choose one of its bundles with --name: {', '.join(names)}.")
        name = name or names[0]
        if len(history := home.history(name)) < 2:
            raise Refused(f"It has no earlier release of {name}.")
        earlier = history[1]
        places = home.path / "bundles" / earlier["id"], home.path / "environments" / earlier["environment"]
        _self_test(*places, earlier["backend"], order := _kept_order(home, name), supplier)
        home.switch(earlier)
        service.serve(home, name, order, supplier)
        return {"name": name, "live": earlier["id"]}


def status(home: Home, _: None, supplier: Supplier) -> dict[str, Any]:
    found = {}
    for name in home.names():
        live, *earlier = home.history(name)
        found[name] = {"live": live["id"], "variant": live["variant"], "flashed": live["flashed"]}
        found[name].update(previous=[release["id"] for release in earlier], service=service.state(home, name))
        found[name].update(path=str(home.link(name)))
    return found


def examine(home: Home, job: Job, supplier: Supplier) -> str:
    """Runs `validate` or `bench` on a bundle that need not be live, and returns its JSON."""
    with home.locked(supplier):
        bundle, python_home, _ = _stage(home, job, supplier)
        try:
            disk.complete(home.path / "scratch/inputs", job["inputs"], supplier)
            disk.write(home.path / "scratch/inputs/.call", json.dumps({**job["call"], "path": str(bundle)}))
            command = [python_home / "bin/python", "-m", "alight.validation.remote", home.path / "scratch/inputs"]
            return _told(disk.run(command, "The command"), supplier)
        finally:
            disk.remove(home.path / "scratch")
            home.tidy(bundle, python_home)


def _stage(home: Home, job: Job, supplier: Supplier) -> tuple[Path, Path, list[str]]:
    bundle, python_home = home.path / "bundles" / job["id"], environment.installed(home, job)
    home.tidy(bundle, *filter(None, [python_home]))  # what an interrupted command left
    if not python_home:
        supplier.say("Installing the runtime.")
        python_home = environment.install(home, job, supplier)
    environment.build_kernels(python_home, job["forms"], supplier)
    if copied := disk.complete(bundle, job["bundle"], supplier):
        supplier.say(f"Copied and checked {len(copied)} of the bundle's {len(job['bundle'])} files.")
    return bundle, python_home, copied


def _kept_order(home: Home, name: str) -> dict[str, Any]:
    return {key: value for key, value in service.order_of(home, name).items() if key in ("source", "settings")}


def _self_test(bundle: Path, python_home: Path, backend: str | None, order: Any, supplier: Supplier) -> dict[str, Any]:
    supplier.say("Building TensorRT's engines, and testing them." if backend == "tensorrt" else "Testing the bundle.")
    request = json.dumps({"bundle": str(bundle), "backend": backend, "served_with": order.get("settings")})
    command = [python_home / "bin/python", "-m", "alight.runtime.selftest", request]
    try:
        return json.loads(disk.run(command, "Nothing was switched, as the self-test").stdout.splitlines()[-1])
    except disk.Failed as failure:
        raise CheckFailed(str(failure)) from None


def _told(done: Any, supplier: Supplier) -> str:
    for line in done.stderr.splitlines():
        supplier.say(line)
    return done.stdout.splitlines()[-1]
