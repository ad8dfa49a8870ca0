"""What a board is sent, and what the doctor says of it."""

import json

import pytest
from alight.deploy.board.home import slug
from alight.deploy.target import Board

from ..commands import alight


def board(l4t, python="3.10.12", **packages):
    return Board("Orin", "Linux", "aarch64", "2.35", python, l4t, packages)


@pytest.mark.parametrize(
    ("found", "added", "opencv"),
    [
        (board([36, 4], numpy="1.21.5", opencv="4.8.0", pycuda="present"), ["numpy<2"], False),
        (board([36, 4], opencv="4.5.4"), ["numpy<2", "cuda-bindings==12.*"], True),
        (board([39, 2], numpy="2.1.0", opencv="4.13.0"), ["cuda-bindings==13.*"], False),
        (board(None, numpy="1.21.5", opencv="4.8.0"), [], True),
    ],
)
def test_requirements_fit_what_jetpack_has(found, added, opencv):
    wanted = found.requirements()
    assert wanted[wanted.index("cmake>=3.18") + 1 :] == added
    assert any("opencv" in item for item in wanted) == opencv
    assert not any(item.startswith(("alight", "tensorrt", "torch")) for item in wanted)


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        (board([35, 6], "3.8.10"), "JetPack 6.1"),
        (board([36, 3]), "JetPack 6.1"),
        (board(None, "3.9.2"), "python3 is 3.9.2"),
    ],
)
def test_an_old_board_is_unfit(found, cause):
    assert cause in found.unfit()
    assert board([36, 4]).unfit() is None


def test_the_remedy_for_tensorrt_follows_from_why_it_does_not_load():
    broken = board([36, 4])
    assert "install nvidia-jetpack" in broken.tensorrt_remedy()
    broken.causes["tensorrt"] = "ImportError: libnvdla_compiler.so: cannot open shared object file"
    assert "install nvidia-l4t-dla-compiler" in broken.tensorrt_remedy()


def test_names_stay_apart_and_inside_their_folder():
    names = ["a b", r"a\x20b", ".", "..", "../x", "a/b", ".hidden", "손", "A.b_c-d"]
    slugs = list(map(slug, names))
    assert len(set(slugs)) == len(names) and slugs[-1] == names[-1]
    assert not any(item.startswith(".") or "/" in item for item in slugs)


def test_the_doctor_finds_this_installation_whole():
    findings = {row["subject"].split()[0]: row["state"] for row in json.loads(alight("doctor", "--json").stdout)}
    assert (findings["ai-edge-litert"], findings["onnxruntime"]) == ("ok", "ok")
