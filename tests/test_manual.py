"""The manual's commands and programs run, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import typer.main
from alight.cli import app
from alight.models.fire.drawn import drawn_fire
from alight.runtime import load
from alight.runtime.video import video_writer

from . import own

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/*/card.md"))]
NEEDS_HARDWARE = re.compile(r"^alight (flash|rollback|status)|--on |\.alight 0\b")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(block):
    return [line for line in block.replace("\\\n", "").splitlines() if line.startswith(("alight ", "python examples"))]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder with the files that the manual speaks of."""
    own.save(tmp_path / "photo.jpg", skimage.data.chelsea())
    scenes = [skimage.data.chelsea(), skimage.data.coffee(), skimage.data.astronaut(), skimage.data.rocket()]
    for index in range(24):
        own.save(tmp_path / f"photos/{index}.jpg", scenes[index % 4][index * 2 :, index * 3 :])
    with video_writer(tmp_path / "clip.mp4", 25) as append:
        for scene in scenes:
            append(cv2.resize(scene, (320, 240)))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def follow(page):
    """Returns what it printed."""
    printed = []
    for kind, block in blocks(ROOT / page):
        if named := re.match(r"# (\w+\.py)\n", block):
            Path(named[1]).write_text(block)
            continue
        scripts = [f"python -c {shlex.quote(block)}"] if kind == "python" else commands(block)
        for script in (script for script in scripts if not NEEDS_HARDWARE.search(script)):
            done = subprocess.run(script, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, f"{script}\n{done.stderr}"
            printed.append(done.stdout)
    return "".join(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_its_options_exist_and_its_links_lead_somewhere(page):
    for line in (line for kind, block in blocks(page) if kind == "sh" for line in commands(block)):
        program, *words = shlex.split(line, comments=True)
        command = typer.main.get_command(app)
        while program == "alight" and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert program != "alight" or {word for word in words if word.startswith("--")} <= known, line
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}, (path, anchor)


@pytest.mark.slow
def test_the_readme_the_streams_and_the_phones_page(desk):
    follow("README.md")
    assert (desk / "out.jpg").is_file() and "3 0 0.0" in follow("docs/inputs.md")
    own.save(desk / "photo.jpg", cv2.resize(drawn_fire(), (320, 240)))
    (desk / "app.py").write_text(next(block for _, block in blocks(ROOT / "docs/phones.md")))
    app, found = runpy.run_path("app.py"), load("fire.alight", precision="fp32", min_score=0.05)("photo.jpg")
    best = app["boxes"][app["scores"].max(1).argmax()] - (0, 40, 0, 40)
    np.testing.assert_allclose(best.clip(0, (320, 240) * 2), found.boxes[0], atol=8)


@pytest.mark.slow
def test_the_commands_and_the_python_api(desk):
    assert "photos/0.jpg" in follow("docs/commands.md") and "mobile/" in follow("docs/python.md")
    assert (desk / "report.html").is_file() and (desk / "drawn/clip.mp4").is_file()


@pytest.mark.slow
def test_your_own_model_and_the_examples_with_their_real_weights(desk):
    answers = re.findall(r"^photo\.jpg: (.*) 0\.\d\d;", follow("docs/own-model.md"), re.MULTILINE)
    assert len(answers) == 2 and all("cat" in answer for answer in answers), answers
    assert all((desk / name / "mobile/network.int8.tflite").is_file() for name in ("resnet18.alight", "vit.alight"))
