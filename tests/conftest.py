import os
import shutil
from pathlib import Path

import pytest
from alight.export import export

from . import fleet, own, tiny

DATA = Path(os.environ.get("ALIGHT_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


def pytest_configure(config):
    os.environ["ALIGHT_CACHE"] = str(Path(__file__).parents[1] / "build" / "test-cache")


def labelled_data(name):
    if not (DATA / name).is_dir():
        pytest.skip(f"the labelled photos are not here; ALIGHT_TEST_DATA names the folder that holds {name}/")
    return DATA / name


@pytest.fixture(scope="session")
def hand_data():
    return labelled_data("hands")


@pytest.fixture(scope="session")
def fire_data():
    return labelled_data("fire")


@pytest.fixture(scope="session")
def hands_bundle(tmp_path_factory):
    """The default export. Tests that change it take a copy."""
    return export("hands", tmp_path_factory.mktemp("bundles") / "hands.alight").path


@pytest.fixture(scope="session")
def lite_bundle(tmp_path_factory):
    return export("focus-lite", tmp_path_factory.mktemp("bundles") / "focus-lite.alight").path


@pytest.fixture(scope="session")
def change_bundle(tmp_path_factory):
    """With small tiles, so that small scenes have several."""
    return export("change", tmp_path_factory.mktemp("bundles") / "change.alight", size=256).path


@pytest.fixture(scope="session")
def ships_weights(tmp_path_factory):
    return fleet.write_weights(tmp_path_factory.mktemp("weights") / "seeded.pth")


@pytest.fixture(scope="session")
def ships_data(tmp_path_factory):
    return fleet.write_data(tmp_path_factory.mktemp("fleet"))


@pytest.fixture(scope="session")
def ships_bundle(tmp_path_factory, ships_weights, ships_data):
    path = tmp_path_factory.mktemp("bundles") / "ships.alight"
    return export("ships", path, weights=ships_weights, data=ships_data).path


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    return tiny.write_samples(tmp_path_factory.mktemp("samples"), 40)


@pytest.fixture(scope="session")
def tiny_export(tmp_path_factory, tiny_data):
    """A small model of a user's, in float and INT8."""
    path = tmp_path_factory.mktemp("bundles") / "tiny.alight"
    return export(tiny.MODEL, path, data=tiny_data, max_drop=tiny.BUDGET)


@pytest.fixture
def tiny_bundle(tiny_export, tmp_path):
    return shutil.copytree(tiny_export.path, tmp_path / "tiny.alight")


@pytest.fixture
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ALIGHT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return own.write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def classifier_export(tmp_path_factory, photos):
    """A user's classifier, which takes pictures."""
    path, declared = tmp_path_factory.mktemp("bundles") / "colours.alight", {"task": "classification", **own.SCALING}
    return export(f"{own.__file__}:classifier", path, data=photos, classes=list(own.COLOURS), **declared)
