"""What a race found, and the tables and the chart that show it."""

import math
from collections.abc import Iterator
from pathlib import Path

import msgspec

BUDGET = 0.01


class Row(msgspec.Struct):
    name: str
    setting: str
    milliseconds: float | None = None  # None if it fails
    outside: float = 0  # the share of that in pre- and post-processing
    drop: float | None = None  # None if it is only timed
    figures: dict[str, float] = {}

    @property
    def keeps_budget(self) -> bool:
        return self.drop is not None and self.drop <= BUDGET


class Outcome(msgspec.Struct):
    title: str
    threads: int
    samples: int
    multiply_adds: float  # a sample
    rates: dict[str, float]  # multiply-adds in a millisecond, by precision
    rows: list[Row]

    def best_settings(self) -> list[Row]:
        """For each entry, the fastest setting that keeps the budget, or else the most accurate. Fastest first."""

        def merit(row: Row) -> tuple[bool, float]:
            cost = row.milliseconds if row.keeps_budget else row.drop
            return not row.keeps_budget, math.inf if cost is None else cost

        names = dict.fromkeys(row.name for row in self.rows)
        best = (min((row for row in self.rows if row.name == name), key=merit) for name in names)
        return sorted(best, key=lambda row: row.milliseconds or math.inf)

    def time_of(self, row: Row) -> float:
        twin = next(other for other in self.rows if (other.name, other.setting) == (row.name, row.setting))
        return twin.milliseconds or math.inf

    @property
    def ours(self) -> Row:
        return next(row for row in self.rows if row.name == "Alight")

    def peers(self) -> list[Row]:
        return [row for row in self.best_settings() if row.keeps_budget and not row.name.startswith("Alight")]


def summary(pairs: list[tuple[Outcome, Outcome]]) -> Iterator[dict[str, str]]:
    """Each pair is of one thread and of two."""
    for one, two in pairs:
        ours, peer = one.time_of(one.ours), one.peers()[0]
        portable = next(row for row in one.peers() if not row.name.startswith("OpenVINO"))
        yield {
            "Model": one.title + ("" if one.ours.keeps_budget else " (misses the budget)"),
            "Fastest peer within the budget": peer.name,
            "Alight, ms": _ms(ours),
            "Times as fast": f"{one.time_of(peer) / ours:.2f}",
            "On two threads": f"{min(map(two.time_of, one.peers())) / two.time_of(one.ours):.2f}",
            "Without OpenVINO": f"{one.time_of(portable) / ours:.2f}",
            "INT8 floor, ms": _ms(one.multiply_adds / one.rates["int8"]),
            "Float floor, ms": _ms(one.multiply_adds / one.rates["fp32"]),
            "Pre and post": f"{one.ours.outside:.0%}",
        }


def details(one: Outcome, two: Outcome) -> Iterator[dict[str, str]]:
    for row in one.best_settings():
        mark = "fails" if not row.milliseconds else "misses the budget" if (row.drop or 0) > BUDGET else ""
        yield {
            "Entry": "**Alight**"
            if row is one.ours
            else row.name + f" ({row.setting})" * bool(row.setting and row.milliseconds),
            "Mark": mark,
            "One thread, ms": _ms(one.time_of(row)),
            "Two, ms": _ms(two.time_of(row)),
            "Drop, points": "" if row.drop is None else f"{round(100 * row.drop, 2) + 0:.2f}",
            **{name: f"{row.figures[name]:.4g}" if row.figures else "" for name in one.ours.figures},
        }


def draw_chart(outcomes: list[Outcome], path: Path) -> None:
    """Alight's speed as a multiple of three peers'."""
    from matplotlib import pyplot

    kinds = {
        "PyTorch": ("#c3c9d1", lambda name: name == "PyTorch"),
        "the best of ONNX Runtime, litert-torch and MediaPipe": (
            "#2f6fb5",
            lambda name: not name.startswith("OpenVINO"),
        ),
        "the best of OpenVINO": ("#e08a2c", lambda name: name.startswith("OpenVINO")),
    }
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "alight", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(7.5, 0.46 * len(outcomes) + 1.3), layout="constrained")
    for index, (label, (colour, fits)) in enumerate(kinds.items()):
        times = [min((o.time_of(row) for row in o.peers() if fits(row.name)), default=0) for o in outcomes]
        ratios = [time / outcome.time_of(outcome.ours) for time, outcome in zip(times, outcomes, strict=True)]
        places = [place + (index - 1) * 0.28 for place in range(len(outcomes))]
        axes.bar_label(axes.barh(places, ratios, 0.26, color=colour, label=f"against {label}"), fmt="%.1f×", padding=2)
    axes.set_yticks(range(len(outcomes)), [outcome.title.replace("`", "") for outcome in outcomes])
    axes.set_xlabel("Alight's speed as a multiple of peers that keep the budget, on one x86 thread")
    axes.axvline(1, color="black", linewidth=0.6)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", frameon=False)
    figure.savefig(path, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))


def _ms(value: float) -> str:
    return "" if math.isinf(value) else f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"
