"""Results as tables and as JSON, on standard output."""

import sys
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ..runtime import Bundle, Outage
from ..runtime.formats import encode_document
from ..runtime.run import Answer
from ..runtime.signals import uninterrupted

if TYPE_CHECKING:
    from ..validation import Benchmark, Report


def say(text: str) -> None:
    print(_printable(text), flush=True)


def _printable(text: str) -> str:
    """Users' names stay text: no control character reaches the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_json(document: Any) -> None:
    sys.stdout.buffer.write(encode_document(document))


def answers(found: Generator[Answer, None, None], json: bool) -> None:
    with closing(found):
        for answer in found:
            whole_line(msgspec.json.encode(_fields(answer)).decode() if json else _printable(_sentence(answer)))


def whole_line(text: str) -> None:
    """Ctrl-C does not cut it short."""
    left = memoryview(f"{text}\n".encode())
    with uninterrupted():
        while left:  # unbuffered, a write that a signal meets takes only a part
            left = left[sys.stdout.buffer.write(left) :]
        sys.stdout.buffer.flush()


def _fields(answer: Answer) -> dict[str, Any]:
    result, about = answer.result, {"source": _source(answer)}
    if isinstance(result, Outage):
        return about | {"event": "outage", "since": result.since}
    stream = {"dropped": result.dropped, "outage": result.outage}
    about |= {} if answer.frame is None else {"frame": answer.frame}
    about |= {name: value for name, value in stream.items() if value} | {"timings": result.timings}
    return about | {f"output_{k}" if k in about else k: array.tolist() for k, array in result.summary().items()}


def _sentence(answer: Answer) -> str:
    result, place = answer.result, _source(answer) + ("" if answer.frame is None else f" frame {answer.frame}")
    if isinstance(result, Outage):
        return f"{place}: outage"
    dropped = f"; {result.dropped} frames dropped" if result.dropped else ""
    return f"{place}: {result.headline()}; {sum(result.timings.values()):.1f} ms{dropped}"


def _source(answer: Answer) -> str:
    return answer.source.encode(errors="backslashreplace").decode()


def records(rows: list[dict[str, Any]], json: bool) -> None:
    if json:
        print(msgspec.json.encode(rows).decode())
    elif rows:
        _table(list(rows[0]), (["" if cell is None else cell for cell in row.values()] for row in rows))


def report(found: "Report") -> None:
    rows = [
        [
            variant.name,
            "FAILED" if variant.failures else "passed",
            f"{max((gap.share for gap in variant.outputs.values()), default=np.inf):.0%} of limit",
            variant.drop or "not measured",
            f"{variant.milliseconds or np.nan:.1f}",
            f"{variant.megabytes:.1f}",
        ]
        for variant in found.variants
    ]
    _table(["variant", "result", "raw outputs", "drop (90% interval)", "ms", "MB"], rows)
    if found.reference_figures:
        columns = {"reference": found.reference_figures} | {item.name: item.figures for item in found.variants}
        figures = [
            [name, *(f"{of.get(name, np.nan):.4g}" for of in columns.values())] for name in found.reference_figures
        ]
        _table(["", *columns], figures)
    for line in (f"Reference: {found.reference}.", *found.notes, found.verdict):
        say(line)


def benchmark(found: "Benchmark") -> None:
    stages = list(found.variants[0].latency.milliseconds)
    rows = [
        [
            f"{row.name}{' *' if row.name == found.chosen else ''}",
            *(f"{p.p50:.2f} {p.p95:.2f} {p.p99:.2f}" for p in row.latency.milliseconds.values()),
            f"{row.latency.fps:.0f}",
            f"{row.peak_memory / 1e6:.0f}",
            "" if row.size is None else f"{row.size / 1e6:.1f}",
            ", ".join(f"{count} {name}" for name, count in row.unaccelerated.items()),
        ]
        for row in found.variants
    ]
    _table(["variant", *stages, "fps", "peak MB", "file MB", "off the accelerator"], rows)
    if measured := [{"variant": row.name} | _rounded(row.conditions) for row in found.variants if row.conditions]:
        records(measured, json=False)
    say(f"Milliseconds at p50, p95 and p99, after {found.warm_up} warm-up runs. * serves here. Inputs: {found.inputs}.")
    say(f"{found.machine}; threads={found.threads}; {', '.join(dict.fromkeys(row.engine for row in found.variants))}.")


def bundle(found: Bundle) -> None:
    manifest = found.manifest
    say(f"{manifest.model}: task {manifest.task}, precision {manifest.precision}, budget {manifest.max_drop:g}")
    say(f"Format {manifest.format}, id {found.id}, weights {manifest.weights[:12]}, {len(manifest.samples)} samples")
    tensors = [
        [network, side, name, f"{info.dtype} {info.shape}"]
        for network, signature in manifest.signatures.items()
        for side, infos in (("input", signature.inputs), ("output", signature.outputs))
        for name, info in infos.items()
    ]
    _table(["network", "side", "tensor", "type"], tensors)
    variants = [[item.name, f"{found.size(item) / 1e6:.1f}", " ".join(item.files)] for item in manifest.variants]
    _table(["variant", "MB", "files"], variants)


def _rounded(found: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.structs.asdict(found).items()
    return {name.replace("_", " "): round(value, 1) if isinstance(value, float) else value for name, value in fields}


def _table(header: list[str], rows: Iterable[list[Any]]) -> None:
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in ([], *lines, []):
        say("  ".join(map(str.ljust, line, widths)).rstrip())
