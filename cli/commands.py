"""The commands and their options."""

import shlex
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from . import boards, gallery
from .options import BundlePath, Json, On, Original, OwnMetric, Settings, Threads, Weights, numbers, parsed, sides

app = typer.Typer(
    help="Take PyTorch vision models to Jetsons and phones, and prove that they still give the same answers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(boards.app)
app.add_typer(gallery.app, name="gallery")


@app.command()
def export(
    model: Annotated[
        str, Argument(help="hands, blazehand, fire, focus, focus-lite, change, ships, or your own file.py:function.")
    ],
    output: Annotated[Path | None, Option("--output", "-o", help="Default: MODEL.alight.")] = None,
    weights: Weights = None,
    data: Annotated[Path | None, Option(help="Samples to calibrate and validate on: a folder, or a data.yaml.")] = None,
    size: Annotated[
        str | None, Option(help="The input of fire or of your model, or the tile of focus or change: 320, 640x384.")
    ] = None,
    target: Annotated[list[str] | None, Option(help="jetson, mobile or cpu; repeat it. Default: all.")] = None,
    precision: Annotated[str, Option(help="auto, fp32, fp16 or int8.")] = "auto",
    max_drop: Annotated[float, Option(help="How much of the task's metric INT8 may lose; 0.01 is a point.")] = 0.01,
    plan: Annotated[Path | None, Option(help="A plan.json to use in place of calibration.")] = None,
    keep_float: Annotated[list[str] | None, Option(metavar="PATTERN", help="Layers to keep in float.")] = None,
    samples: Annotated[int, Option(help="How many of your samples the bundle keeps for self-tests.")] = 2,
    mean: Annotated[str | None, Option(help="With --std, your model takes pictures: 0.485,0.456,0.406.")] = None,
    std: Annotated[str | None, Option(help="The deviation of each channel, of pixels from 0 to 1.")] = None,
    fit: Annotated[str | None, Option(help="stretch (the default), crop, pad or letterbox.")] = None,
    crop: Annotated[float | None, Option(help="The share of the shorter side that a crop keeps, as 0.875.")] = None,
    resample: Annotated[str | None, Option(help="bilinear (the default), bicubic or opencv.")] = None,
    task: Annotated[str | None, Option(help="classification or segmentation.")] = None,
    classes: Annotated[Path | None, Option(help="A text file with a class's name on each line.")] = None,
    metric: OwnMetric = None,
) -> None:
    """Turn a PyTorch model into a validated bundle."""
    from ..export import export
    from . import display

    path, report = export(
        model,
        output,
        weights=weights,
        data=data,
        size=sides(size) if size else None,
        targets=target,
        precision=precision,
        max_drop=max_drop,
        plan=plan,
        keep_float=keep_float or (),
        samples=samples,
        metric=metric,
        mean=numbers(mean),
        std=numbers(std),
        fit=fit,
        crop=crop,
        resample=resample,
        task=task,
        classes=classes,
    )
    display.report(report)
    display.say(f"Wrote {path}; its report is {path / 'report.html'}. Next: alight bench {shlex.quote(str(path))}")


@app.command()
def validate(
    bundle: BundlePath,
    data: Annotated[Path | None, Option(help="A folder of samples, with or without labels.")] = None,
    model: Original = None,
    weights: Weights = None,
    metric: OwnMetric = None,
    html: Annotated[Path | None, Option(help="Also write the report as a page.")] = None,
    on: On = None,
    json: Json = False,
) -> None:
    """Check every variant in a bundle against PyTorch. Exits with 1 if one fails."""
    from ..validation import validate
    from . import display

    page = import_module("..validation.page", __package__) if html else None  # first, as it needs the export extra
    if on:
        from ..deploy import validate_on

        report = validate_on(_without_pytorch(on, model, weights, metric), bundle, data)
    else:
        report = validate(bundle, data, model=model, weights=weights, metric=metric)
    if page:
        page.write_page(html, report)
    if json:
        display.as_json(report.without_pictures())
    else:
        display.report(report)
    raise typer.Exit(0 if report.passed else 1)


@app.command()
def bench(
    bundle: BundlePath,
    inputs: Annotated[list[str] | None, Argument(help="Images, folders or videos. Default: its own samples.")] = None,
    threads: Threads = None,
    runs: Annotated[int, Option(help="Timed runs of each variant, within ten seconds.")] = 200,
    settings: Settings = None,
    model: Original = None,
    weights: Weights = None,
    on: On = None,
    json: Json = False,
) -> None:
    """Measure the latency and memory of each variant on this machine."""
    from ..validation import bench
    from . import display

    options = {"threads": threads, "runs": runs} | parsed(settings, bench)
    if on:
        from ..deploy import bench_on

        found = bench_on(_without_pytorch(on, model, weights), bundle, inputs or (), **options)
    else:
        found = bench(bundle, inputs or (), model=model, weights=weights, **options)
    (display.as_json if json else display.benchmark)(found)


@app.command()
def run(
    bundle: BundlePath,
    inputs: Annotated[list[str], Argument(help="Images, folders, videos, a camera's number, csi://0 or a URL.")],
    save: Annotated[Path | None, Option(help="A folder for the drawn results, or a file for one input.")] = None,
    backend: Annotated[str | None, Option(help="litert, onnxruntime or tensorrt. Default: the best here.")] = None,
    precision: Annotated[str | None, Option(help="fp32, fp16 or int8. Default: the bundle's choice.")] = None,
    threads: Threads = None,
    settings: Settings = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each image or frame.")] = False,
) -> None:
    """Run a bundle."""
    from ..runtime import load
    from ..runtime.run import run
    from . import display

    model = load(bundle, backend, threads, precision=precision, **parsed(settings, load))
    print(f"Running {model.variant.name} on {model.backend}, threads={model.threads}.", file=sys.stderr)
    display.answers(run(model, inputs, save), json)


@app.command()
def train(
    model: Annotated[str, Argument(help="fire, focus, focus-lite, change or ships.")],
    data: Annotated[Path, Option(help="A labelled data set.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The run's folder. Default: MODEL.run.")] = None,
    weights: Annotated[Path | None, Option(help="A checkpoint to start from. Default: the model's own.")] = None,
    scratch: Annotated[bool, Option("--scratch", help="Start from random weights.")] = False,
    epochs: Annotated[int | None, Option(help="Default: the model's own, unless --minutes is given.")] = None,
    minutes: Annotated[float | None, Option(help="A time budget, which the schedule is fitted to.")] = None,
    batch_size: Annotated[int | None, Option(help="Default: the model's own.")] = None,
    learning_rate: Annotated[float | None, Option(help="Default: the model's own.")] = None,
    seed: int = 0,
    device: Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Of ships: stage, width.")] = None,
) -> None:
    """Train or fine-tune a model. The same command again resumes it."""
    from ..training import train
    from . import display

    options = {"epochs": epochs, "minutes": minutes, "batch_size": batch_size, "learning_rate": learning_rate}
    options |= {"weights": weights, "scratch": scratch, "seed": seed, "device": device}
    path, best = train(model, data, output, **options, **parsed(settings, train))
    following = shlex.join(["alight", "export", model, "--weights", str(path), "--data", str(data)])
    display.say(f"The best weights, from epoch {best.epoch:.1f}, score {best.score:.4f}. Next: {following}")


@app.command()
def inspect(bundle: BundlePath, json: Json = False) -> None:
    """Show what a bundle holds, once its files have matched their hashes."""
    from ..runtime import Bundle
    from . import display

    opened = Bundle.open(bundle)
    opened.verify()
    if json:
        display.as_json(opened.manifest)
    else:
        display.bundle(opened)


@app.command()
def demo(output: Annotated[Path, Option("--output", "-o", help="The bundle to write.")] = Path("demo.alight")) -> None:
    """Calibrate, export, validate and benchmark focus-lite on sample photos, and fuse a pair."""
    from ..export.demo import demo
    from . import display

    path, picture, report, benchmark = demo(output)
    display.report(report)
    display.benchmark(benchmark)
    display.say(f"The picture is {picture}, and the report is {path / 'report.html'}.")
    display.say(f"Next: alight run {shlex.quote(str(path))} NEAR.jpg FAR.jpg --save fused.png")


def _without_pytorch(host: str, *options: object) -> str:
    if any(options):
        raise typer.BadParameter(
            "A board has no PyTorch and none of your code, so --on takes no --model, --weights or --metric."
        )
    return host
