"""What a Jetson says of its own power, heat and clocks."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import msgspec

RELEASE = Path("/etc/nv_tegra_release")
CLOCKS = Path("/sys/devices/system/cpu/cpufreq/policy0")
INTERVAL, SECONDS = 100, 3  # milliseconds between readings, and how long they are taken
# The rails that add up to the module's draw: Orin Nano and NX, Thor, and AGX Orin.
TOTALS = (["VDD_IN"], ["VIN"], ["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"])


class Conditions(msgspec.Struct):
    """None stands for what the board did not tell."""

    power_mode: str | None
    clocks_pinned: bool | None  # as by jetson_clocks
    cpu_mhz: float | None
    gpu_mhz: float | None
    celsius: float | None  # the hottest sensor
    watts: float | None
    millijoules: float | None  # a frame, of the whole module


def is_jetson() -> bool:
    return RELEASE.is_file()


def conditions_during(frame: Callable[[], object]) -> Conditions | None:
    """Runs frames for some seconds under `tegrastats`. None if that is missing."""
    if not shutil.which("tegrastats"):
        return None
    with subprocess.Popen(["tegrastats", "--interval", str(INTERVAL)], stdout=subprocess.PIPE, text=True) as reader:
        frames, began = 0, time.perf_counter()
        try:
            while (spent := time.perf_counter() - began) < SECONDS:
                frame()
                frames += 1
        finally:
            reader.terminate()
        lines = reader.communicate()[0].splitlines()
    return summarised(lines[len(lines) // 3 :], spent / frames)  # the sensors lag behind the load


def summarised(lines: list[str], seconds_a_frame: float) -> Conditions:
    def numbers(pattern: str) -> list[float]:
        return [float(found) for line in lines for found in re.findall(pattern, line)]

    def average(pattern: str) -> float | None:
        return mean(found) if (found := numbers(pattern)) else None

    draws = ([average(rf"\b{rail} (\d+)(?:mW)?/") for rail in rails] for rails in TOTALS)
    watts = next((sum(filter(None, draw)) / 1000 for draw in draws if None not in draw), None)
    return Conditions(
        power_mode=_power_mode(),
        clocks_pinned=_clocks_pinned(),
        cpu_mhz=max(numbers(r"[\[,]\d+%@(\d+)"), default=None),
        gpu_mhz=average(r"GR3D_FREQ (?:\d+%)?@\[?(\d+)"),
        celsius=max(numbers(r"\w@(-?[\d.]+)C"), default=None),
        watts=watts,
        millijoules=watts and watts * seconds_a_frame * 1000,
    )


def _power_mode() -> str | None:
    program = shutil.which("nvpmodel") or shutil.which("/usr/sbin/nvpmodel")  # which SSH may leave off the PATH
    said = subprocess.run([program, "-q"], capture_output=True, text=True, check=False).stdout if program else ""
    return found[1].strip() if (found := re.search(r"NV Power Mode: (.+)", said)) else None


def _clocks_pinned() -> bool | None:
    """Read from the governor's limits, since `jetson_clocks --show` wants root."""
    limits = [CLOCKS / f"scaling_{end}_freq" for end in ("min", "max")]
    return len({file.read_text() for file in limits}) == 1 if all(file.is_file() for file in limits) else None
