"""Sets each model beside its peers, on one thread and on two, and prints Markdown tables."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec

from ..harness import ROOT, arguments, print_machine, print_table, versions
from ..peers import python_for
from . import heat, mediapipe
from .outcome import Outcome, details, draw_chart, summary
from .routes import ENVIRONMENTS
from .subjects import CACHE, SUBJECTS


def outcome_of(name: str, data: Path, threads: int, again: bool) -> Outcome:
    """On as many cores as threads, since MediaPipe takes no other limit."""
    if not (file := CACHE / f"{name}.{threads}.json").exists() or again:
        cores = sorted(os.sched_getaffinity(0))[-threads:]
        command = ["taskset", "-c", ",".join(map(str, cores)), sys.executable, "-m", heat.__name__, data, name]
        found = subprocess.check_output([*command, str(threads)], cwd=ROOT)
        file.write_bytes(found)
    return msgspec.json.decode(file.read_bytes(), type=Outcome)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="*", choices=SUBJECTS, help="race these again, and show the last of the others")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    asked = parser.parse_args()
    pairs = []
    for name in SUBJECTS:
        again = asked.only is None or name in asked.only
        if again or (CACHE / f"{name}.2.json").exists():
            pairs.append(tuple(outcome_of(name, asked.data.resolve(), threads, again) for threads in (1, 2)))
    print_machine()
    for name, requirements in [*ENVIRONMENTS.values(), ("mediapipe", mediapipe.REQUIREMENTS)]:
        packages = (item.partition("==")[0] for item in requirements)
        print(
            versions(
                python_for(name, requirements),
                [item for item in packages if item not in ("torch", "torchvision", "onnx")],
            )
        )
    print_table(summary(pairs), text_columns=2)
    for one, two in pairs:
        print(f"\n### {one.title}\n\n{one.samples} samples of {one.multiply_adds / 1e9:.3g} billion multiply-adds.")
        print_table(details(one, two), text_columns=2)
    if asked.chart:
        draw_chart([one for one, _ in pairs], asked.chart)


if __name__ == "__main__":
    main()
