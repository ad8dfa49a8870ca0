"""Galleries: searching against brute force, surviving interruption, and the fitted distance."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from alight.runtime import AlightError, load
from alight.runtime.gallery import Gallery
from alight.runtime.gallery.store import Store
from alight.runtime.images import as_rgb
from alight.runtime.tasks.ships import Chip, Ship
from alight.training.distance import fit_distance

from .. import fleet
from ..commands import alight


@pytest.fixture(scope="module")
def model(ships_bundle):
    return load(ships_bundle, threads=1)


def filled(path, model, embeddings, ships, modalities):
    gallery = Gallery(path, model)
    gallery.add()
    rows = zip(map(str, range(len(ships))), map(str, ships), modalities, embeddings.astype("<f4"), strict=True)
    with gallery.store.transaction(writing=True) as database:
        database.executemany("INSERT INTO chips VALUES (NULL, ?, 'drawn', ?, ?, ?, NULL)", rows)
    return gallery


def unit(x):
    return (x / np.linalg.norm(x, axis=-1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize(("top", "among"), [(1, None), (7, "sar"), (5000, "optical")])
def test_a_search_gives_what_sorting_every_distance_gives(model, tmp_path, top, among):
    random = np.random.default_rng(top)
    embeddings, modalities = unit(random.normal(size=(2500, 192))), random.choice(["optical", "sar"], 2500)
    gallery, query = (
        filled(tmp_path / "g", model, embeddings, range(2500), modalities.tolist()),
        unit(random.normal(size=192)),
    )
    found = gallery.search(Ship(query, modality="sar", metres=(1, 1)), top, among)
    distances = np.square(embeddings - query).sum(1)
    expected = [row for row in distances.argsort() if among in (None, modalities[row])][:top]
    assert [int(entry.ship) for entry in found.entries][:7] == expected[:7]
    np.testing.assert_allclose(found.distances, distances[expected], atol=1e-5)


def test_an_open_gallery_sees_what_another_adds_and_removes(model, tmp_path):
    chips = [fleet.write_chip(tmp_path, ship, "SAR") for ship in (1, 2, 3)]
    reader, writer = Gallery(tmp_path / "a ?#%.gallery", model), Gallery(tmp_path / "a ?#%.gallery", model)
    for count, chip in enumerate(chips, 1):
        (entry,) = writer.add(chip)
        found = reader.search(chip)
        assert (found.entries[0], len(found.entries), entry.ship) == (entry, count, f"{count:04}")
    assert writer.add(chips[0], ship="'; DROP TABLE chips; --")[0][:3] == (1, chips[0].name, "'; DROP TABLE chips; --")
    with pytest.raises(AlightError, match="no chip with the number 9"):
        writer.store.remove([2, 9])
    writer.store.remove([3])
    assert sorted(entry.number for entry in reader.search(chips[2]).entries) == [1, 2]


def test_an_open_gallery_notices_that_its_file_was_replaced(model, tmp_path):
    gallery, chips = Gallery(path := tmp_path / "g", model), [fleet.chip(ship, "SAR") for ship in (1, 2, 3)]
    gallery.add(chips[0])
    backup = path.read_bytes()
    gallery.add(chips[1])
    assert len(gallery.search(chips[1]).entries) == 2
    path.write_bytes(backup)
    gallery.add(chips[2])
    assert gallery.search(chips[1]).distances.min() > 1e-3
    path.unlink()
    gallery.add(chips[1:])
    assert gallery.search(chips[0]).distances.min() > 1e-3


def test_adding_a_chip_again_corrects_it(model, tmp_path):
    gallery, file = Gallery(tmp_path / "g", model), fleet.write_chip(tmp_path / "chips", 1, "SAR")
    gallery.add(file.parent.glob("*"), np.ones((600, 1), np.float32), ship=244660000)
    assert gallery.search(file).entries[0].ship == "244660000"
    larger = Chip(file.rename(file.with_name("0099_s01c1_SAR.tif")), metres_per_pixel=3)
    gallery.add(larger)
    found = gallery.search(larger)
    assert (len(found.entries), found.entries[0][:3], found.distances[0] < 1e-4) == (
        2,
        (1, "0099_s01c1_SAR.tif", "0099"),
        True,
    )
    assert gallery.draw(found, larger).shape[1] == 3 * 104 + 8


def test_other_weights_other_files_and_later_formats_are_refused_and_left_alone(model, tmp_path):
    Gallery(path := tmp_path / "g", model).add(fleet.chip(1, "RGB"))
    other = replace(model.bundle, manifest=msgspec.structs.replace(model.bundle.manifest, weights="0" * 64))
    (tmp_path / "notes").write_text("mine " * 100)
    with closing(sqlite3.connect(tmp_path / "theirs")) as database:
        database.execute("CREATE TABLE chips (x)")
    for file, user, cause in [
        ("g", replace(model, bundle=other), "other weights"),
        ("notes", model, "not a database"),
        ("theirs", model, "not a gallery"),
    ]:
        before = (tmp_path / file).read_bytes()
        with pytest.raises(AlightError, match=cause):
            Gallery(tmp_path / file, user).add(fleet.chip(2, "RGB"))
        assert (tmp_path / file).read_bytes() == before
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(AlightError, match="upgrade"):
        Gallery(path, model)


def test_a_killed_addition_loses_nothing_and_goes_on(ships_bundle, model, tmp_path):
    chips = [fleet.write_chip(tmp_path / "chips", ship, "RGB") for ship in range(1, 81)]
    gallery = Gallery(tmp_path / "g", model)
    earlier = gallery.add(fleet.chip(0, "SAR"))
    command = ["gallery", "add", ships_bundle, tmp_path / "g", tmp_path / "chips", "--threads", "1"]
    with subprocess.Popen([sys.executable, "-m", "alight.cli", *command]) as process:
        while process.poll() is None and len(gallery.store.entries()) < 4:
            time.sleep(0.002)
        process.kill()
    held = gallery.store.entries()
    assert held[:1] == earlier and 4 <= len(held) < 81
    assert gallery.search(chips[len(held) - 2]).entries[0] == held[-1]
    alight(*command)
    assert [entry.name for entry in gallery.store.entries()[1:]] == [chip.name for chip in chips]


def test_a_writer_that_dies_halfway_leaves_the_gallery_as_it_was(model, tmp_path):
    earlier = Gallery(tmp_path / "g", model).add(fleet.chip(0, "SAR"), fleet.chip(1, "SAR"))
    code = """import os, sys
from alight.runtime.gallery.store import Store
with Store(sys.argv[1]).transaction(writing=True) as database:
    database.execute("UPDATE chips SET name = 'spoilt', embedding = zeroblob(20000000)")
    os._exit(0)"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "g"], check=True)
    assert (tmp_path / "g").stat().st_size > 1e7
    assert Gallery(tmp_path / "g", model).search(fleet.chip(0, "SAR")).entries == earlier


def test_the_commands_add_list_search_draw_and_remove(ships_bundle, tmp_path):
    chips = [fleet.write_chip(tmp_path / "chips", ship, kind) for ship in (1, 2) for kind in ("RGB", "SAR")]
    (tmp_path / "chips/0000_s01c0_RGB.tif").write_bytes(b"")
    path = tmp_path / "fleet.gallery"
    assert "1 of 5 inputs failed" in alight("gallery", "add", ships_bundle, path, tmp_path / "chips", status=2).stderr
    alight("gallery", "remove", path, 1)
    assert [row["name"] for row in json.loads(alight("gallery", "list", path, "--json").stdout)] == [
        c.name for c in chips[1:]
    ]
    options = ["--among", "sar", "--json", "--save", tmp_path / "best.png"]
    rows = json.loads(alight("gallery", "search", ships_bundle, path, chips[3], *options).stdout)
    assert [(row["ship"], row["distance"] < 1e-4) for row in rows] == [("0002", True), ("0001", False)]
    query, best, other = (as_rgb(tmp_path / "best.png")[8:264, left : left + 96] for left in (8, 112, 216))
    assert (query == best).all() and (query != other).any()
    assert "Fitting takes 12" in alight("gallery", "fit", path, status=2).stderr


@pytest.mark.parametrize("hubs", [True, False])
def test_the_fitted_distance_serves_only_if_it_helped_on_held_back_ships(model, tmp_path, hubs):
    """With `hubs`, some SAR chips lie along one direction, near every optical chip. Otherwise all is noise."""
    random, count = np.random.default_rng(0), 120
    ships, modalities = np.repeat(np.arange(count), 4), ["optical", "sar"] * 2 * count
    points = random.normal(size=(count, 192))[ships] + 2 * random.normal(size=(4 * count, 192))
    points[::2, 0] += 20 * hubs
    points[1::2, 0] += random.uniform(0, 25, 2 * count) * hubs
    gallery = filled(tmp_path / "g", model, unit(points), ships, modalities)
    queries = [Ship(point, modality="optical", metres=(1, 1)) for point in unit(points)[::4]]

    def right(**options):
        return sum(gallery.search(q, 1, "sar", **options).entries[0].ship == str(i) for i, q in enumerate(queries))

    plain = right()
    with pytest.raises(AlightError, match="no fitted distance"):
        gallery.search(queries[0], asymmetric=True)
    assert fit_distance(tmp_path / "g").helped == gallery.search(queries[0]).asymmetric == hubs
    assert right(asymmetric=False) == plain
    assert right() > plain + 10 if hubs else right() == plain
    assert len(Store(tmp_path / "g").entries()) == 4 * count
