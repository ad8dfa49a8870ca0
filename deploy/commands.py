"""What the host asks of boards."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..runtime import video
from ..runtime.backends import BACKENDS
from ..runtime.bundle import Bundle
from ..runtime.choice import Choice
from ..runtime.errors import AlightError
from ..runtime.files import PathLike, walk
from ..runtime.progress import log
from ..runtime.tasks import make_task, task_class
from ..validation import Benchmark, Report
from .connection import Connection, connected
from .job import Job, name_of
from .target import Board

Outcome = TypeVar("Outcome")
AT_ONCE = 8  # hosts
GROWTH = 4  # of wheels, as they are copied and unpacked


class Flashed(msgspec.Struct):
    name: str
    id: str
    board: str
    copied: list[str]  # the bundle's files that the board lacked
    installs: bool  # the runtime
    choice: Choice | None = None  # None in a dry run
    switched: bool = False  # False if that very release was live already
    path: str = ""  # of the live release, on the board


def flash(
    path: PathLike,
    hosts: str | Sequence[str],
    *,
    name: str | None = None,
    backend: str | None = None,
    serve: str | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> dict[str, Flashed | AlightError]:
    """Makes the bundle live on each host that passes its self-test. A host that fails has its error for an outcome.

    `serve` is a camera's number or a URL to run it on, with the task's `settings`; or "off".
    """
    bundle, name = checked(path, serve, settings), name_of(path, name)

    def flash_one(connection: Connection) -> Flashed:
        job, found = _prepared(connection, bundle, name, backend, dry_run)
        board, facts = job.board, job.facts
        if serve not in (None, "off") and "systemctl" not in board.programs:
            raise AlightError(f"{connection.host}: --serve needs systemd, which it lacks.")
        outcome = Flashed(facts["name"], facts["id"], board.model, found["lacking"], not found["installed"])
        if dry_run:
            return outcome
        if serve is not None:
            facts["serve"] = {} if serve == "off" else {"source": serve, "settings": settings}
        done = connection.ask("flash", facts, job.files)
        return msgspec.structs.replace(outcome, **done | {"choice": msgspec.convert(done["choice"], Choice)})

    return _on_each(hosts, flash_one)


def rollback(hosts: str | Sequence[str], name: str | None = None) -> dict[str, dict[str, str] | AlightError]:
    """Makes the release before the live one live again, once it has passed its self-test."""
    return _on_each(hosts, lambda connection: connection.ask("rollback", name))


def status(host: str) -> dict[str, dict[str, Any]]:
    with connected(host) as connection:
        return connection.ask("status")


def validate_on(host: str, path: PathLike, data: PathLike | None = None) -> Report:
    """On the board's own engines. The bundle need not be live, and the data is removed afterwards."""
    if data is not None and not Path(data).is_dir():
        raise AlightError(f"There is no data folder at {data}. A board is sent a folder, with any YAML file in it.")
    inputs = {} if data is None else _listed(Path(data), "data")
    return _examined(host, path, inputs, {"command": "validate", "data": data and "data"}, Report)


def bench_on(host: str, path: PathLike, inputs: Sequence[PathLike] = (), **options: Any) -> Benchmark:
    """Files and folders are the host's; a camera's number or a URL is the board's. `options` are those of `bench`."""
    files, named = {}, []
    for index, item in enumerate(inputs):
        if (local := Path(item)).exists():
            named.append(f"{index}/{local.resolve().name}")
            files |= _listed(local, named[-1])
        elif str(item).isdecimal() or video.is_live(item):
            named.append(item)
        else:
            raise AlightError(f"There is no file or folder at {item}.")
    return _examined(host, path, files, {"command": "bench", "inputs": named, **options}, Benchmark)


def checked(path: PathLike, serve: str | None = None, settings: dict[str, Any] = {}) -> Bundle:  # noqa: B006
    """The bundle, once all that can be known on the host has been checked."""
    bundle = Bundle.open(path)
    bundle.verify()
    task = task_class(bundle.manifest.task)
    if serve not in (None, "off") and not task.takes_video:
        raise AlightError(f"{bundle.manifest.model} takes no video, so it cannot be served on a camera.")
    if settings and serve in (None, "off"):
        raise AlightError("--set is for the service, and does nothing without --serve.")
    make_task(bundle.manifest.task, {}, bundle.manifest.settings, settings)
    return bundle


def _prepared(
    connection: Connection, bundle: Bundle, name: str, backend: str | None, dry_run: bool = False
) -> tuple[Job, dict[str, Any]]:
    """Refuses a board that cannot take the bundle, before anything on it has changed."""
    board = msgspec.convert(connection.ask("probe"), Board)
    try:
        job = Job(bundle, board, name, backend)
        if job.facts["backend"] == "tensorrt" and "tensorrt" not in board.packages:
            raise AlightError(f"Its python3 cannot import TensorRT. {board.tensorrt_remedy()}")
    except AlightError as error:
        raise AlightError(f"{connection.host}: {error}") from error
    if not board.l4t and job.facts["backend"] != "tensorrt":
        log.info("%s is no Jetson, so it gets the CPU backends.", connection.host)
    found = connection.ask("preview", job.facts)
    if not (found["installed"] or dry_run):
        job.add_wheels()
    needed = sum((bundle.path / file).stat().st_size for file in found["lacking"])
    if job.facts["backend"] == "tensorrt" and found["lacking"]:  # an engine is about as large as its graph
        needed += sum(bundle.size(variant) for variant in bundle.manifest.variants if variant.target == "jetson")
    needed += GROWTH * sum(job.files[digest].stat().st_size for digest in job.facts["wheels"].values())
    if needed > board.free:
        sizes = f"{needed / 1e6:.0f} MB in {board.home}, and has {board.free / 1e6:.0f}"
        raise AlightError(f"{connection.host}: It needs {sizes}.")
    return job, found


def _examined(host: str, path: PathLike, inputs: dict[str, Path], call: dict[str, Any], kind: type[Outcome]) -> Outcome:
    bundle = checked(path)
    with connected(host) as connection:
        has_gpu = any(variant.target == "jetson" for variant in bundle.manifest.variants)
        job, _ = _prepared(
            connection, bundle, "examined", None if has_gpu else BACKENDS[bundle.manifest.variants[0].target]
        )
        answer = connection.ask("examine", job.facts | {"inputs": job.offer(inputs), "call": call}, job.files)
    return msgspec.json.decode(answer, type=kind)


def _listed(path: Path, name: str) -> dict[str, Path]:
    return (
        {f"{name}/{file.relative_to(path).as_posix()}": file for file in walk(path)} if path.is_dir() else {name: path}
    )


def _on_each(hosts: str | Sequence[str], work: Callable[[Connection], Outcome]) -> dict[str, Outcome | AlightError]:
    def attempt(host: str) -> Outcome | AlightError:
        try:
            with connected(host) as connection:
                return work(connection)
        except AlightError as error:
            return error

    hosts = [hosts] if isinstance(hosts, str) else list(dict.fromkeys(hosts))
    if len(hosts) == 1:
        return {hosts[0]: attempt(hosts[0])}
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        return dict(zip(hosts, pool.map(attempt, hosts), strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, no further host is begun
