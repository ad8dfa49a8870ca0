"""What a JetPack 6 board is sent tracks hands on aarch64 Python 3.10, under qemu."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from alight.deploy.job import Job
from alight.deploy.target import Board
from alight.models.hands.drawn import drawn_hands
from alight.runtime import Bundle, load
from alight.runtime.video import video_writer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, ["micromamba", "qemu-aarch64"])), reason="needs micromamba and qemu"),
]
LIBRARIES = "/usr/aarch64-linux-gnu"  # Debian's, which its cross compiler brings
CPU = (
    "processor\t: 0\nBogoMIPS\t: 62.50\nFeatures\t: fp asimd fphp asimdhp asimdrdm asimddp\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x4\nCPU part\t: 0xd0b\nCPU revision\t: 1\n\n"
)


@pytest.fixture(scope="module")
def python(hands_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    create = [
        "micromamba",
        "create",
        "-q",
        "-y",
        "--platform",
        "linux-aarch64",
        "--override-channels",
        "-c",
        "conda-forge",
    ]
    subprocess.run([*create, "-r", folder / "mamba", "-p", folder / "python", "--no-pyc", "python=3.10"], check=True)
    job = Job(Bundle.open(hands_bundle), Board("Orin", "Linux", "aarch64", "2.35", "3.10.12", [36, 4]), "hands")
    job.add_wheels()
    site = folder / "python/lib/python3.10/site-packages"
    for digest in job.facts["wheels"].values():
        shutil.unpack_archive(job.files[digest], site, "zip")
    for name, digest in job.facts["sources"].items():
        (site / "alight" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(job.files[digest], site / "alight" / name)
    (folder / "root/proc").mkdir(parents=True)
    (folder / "root/lib").symlink_to(f"{LIBRARIES}/lib")
    (folder / "root/proc/cpuinfo").write_text(
        "".join(CPU.replace(": 0\n", f": {n}\n", 1) for n in range(os.cpu_count()))
    )
    return ["qemu-aarch64", "-cpu", "cortex-a76", "-L", folder / "root", folder / "python/bin/python3.10"]


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
def test_it_tracks_hands(python, hands_bundle, tmp_path, cold_cache, backend):
    with video_writer(clip := tmp_path / "clip.mp4", 25) as append:
        for shift in range(0, 20, 4):
            append(np.roll(drawn_hands()[0], shift, axis=1))
    options = ["--backend", backend, "--precision", "int8", "--threads", "1", "--json"]
    lines = subprocess.check_output([*python, "-m", "alight.cli", "run", hands_bundle, clip, *options], cwd=tmp_path)
    found = np.array([json.loads(line)["landmarks"] for line in lines.splitlines()])
    expected = np.array([hands.landmarks for hands in load(hands_bundle, precision="fp32").stream(clip)])
    assert found.shape == expected.shape == (5, 1, 21, 3)
    assert np.linalg.norm(found - expected, axis=3).mean() < 3
