"""Plans as users edit and save them."""

import json

import pytest
from alight.calibration.plan import Plan, matching
from alight.runtime import AlightError

from ..bundles import edited_json

LAYERS = [("palm", "blocks.1.conv"), ("palm", "blocks.10.conv"), ("landmarks", "blocks.1.conv"), ("landmarks", "top")]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("blocks.1", [0, 2]), ("palm:blocks.1", [0]), ("palm", [0, 1]), ("*.conv", [0, 1, 2]), ("top", [3])],
)
def test_a_pattern_names_layers_modules_or_networks(pattern, expected):
    assert matching([pattern], LAYERS) == {LAYERS[index] for index in expected}


def test_a_plan_saved_on_windows_reads_the_same(tiny_bundle):
    path = tiny_bundle / "plan.json"
    expected = Plan.read(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent="\t", sort_keys=True), "utf-8-sig", newline="\r\n")
    assert Plan.read(path) == expected


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"precision": "int4"}, "int4"),
        ({"range": [3, 1]}, "from low to high"),
        ({"range": [0, "6"]}, "range"),
        ({"precison": "float"}, "precison"),
    ],
)
def test_a_slip_of_the_hand_is_named(entry, message, tiny_bundle):
    with edited_json(tiny_bundle / "plan.json") as plan:
        plan["layers"]["network"]["down.0"] |= entry
    with pytest.raises(AlightError, match=message):
        Plan.read(tiny_bundle / "plan.json")


def test_a_syntax_error_is_given_by_its_line(tiny_bundle):
    lines = (tiny_bundle / "plan.json").read_text().splitlines()
    (tiny_bundle / "plan.json").write_text("\n".join([*lines[:30], "oops", *lines[30:]]))
    with pytest.raises(AlightError, match="line 31"):
        Plan.read(tiny_bundle / "plan.json")
