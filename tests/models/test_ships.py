"""TransOSS: the authors' embeddings, its export, its chips and its training."""

import runpy

import numpy as np
import onnx
import pytest
import torch
from alight.export import export
from alight.models import load_model
from alight.models.ships import weights as sources
from alight.models.ships.losses import contrastive_loss, triplet_loss
from alight.runtime import AlightError, Bundle, load
from alight.runtime.networks import open_variant
from alight.runtime.tasks.ships import Chip
from alight.training import train
from alight.validation import validate
from PIL import Image
from safetensors.torch import load_file
from torch import nn
from torchvision import transforms

from .. import fleet
from ..conftest import labelled_data
from ..export.harness import highest_rank


@pytest.fixture(scope="module")
def model(ships_bundle):
    return load(ships_bundle, threads=1, precision="fp32")


def plain_embedding(state, path):
    """From the file, with torchvision's transforms and PyTorch's own transformer layers."""
    image, sar = Image.open(path), "SAR" in path.name
    if sar:
        image = Image.fromarray((np.array(image) / np.array(image).max() * 255).astype(np.uint8)).convert("RGB")
    width, height = np.multiply(image.size, 1 if sar else 0.75)
    size = torch.tensor([(width / 93 - 0.434) / 0.031, (height / 427 - 0.461) / 0.031, height / width]).float()
    x = transforms.functional.to_tensor(transforms.Resize((256, 128))(image))
    x = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))(x)

    def parameters(name):
        return state[f"base.{name}.weight"], state[f"base.{name}.bias"]

    x = torch.conv2d(x, *parameters("patch_embed_SAR.proj" if sar else "patch_embed.proj"), 16).flatten(1).T
    x = torch.cat([state["base.cls_token"][0], x]) + state["base.pos_embed"][0] + 3 * state["base.mie_embed"][int(sar)]
    x = torch.cat([x, nn.functional.linear(size, *parameters("wh_embed.linear_layer"))[None]])
    layer = nn.TransformerEncoderLayer(192, 3, 768, 0, "gelu", 1e-6, norm_first=True)
    names = {"self_attn.in_proj_": "attn.qkv", "self_attn.out_proj.": "attn.proj", "linear1.": "mlp.fc1"}
    names |= {"linear2.": "mlp.fc2", "norm1.": "norm1", "norm2.": "norm2"}
    for block in range(12):
        parts = [(kind, own, name) for kind in ("weight", "bias") for own, name in names.items()]
        layer.load_state_dict({own + kind: state[f"base.blocks.{block}.{name}.{kind}"] for kind, own, name in parts})
        x = layer(x)
    return nn.functional.normalize(nn.functional.layer_norm(x[0], [192], *parameters("norm"), 1e-6), dim=0).detach()


@pytest.mark.parametrize("backend", ["litert", "onnxruntime"])
@pytest.mark.parametrize("modality", ["RGB", "SAR"])
def test_one_graph_gives_a_plain_vits_embedding_for_both_modalities(
    ships_bundle, ships_weights, tmp_path, backend, modality
):
    path = fleet.write_chip(tmp_path, 40, modality)
    expected = plain_embedding(torch.load(ships_weights), path).numpy()
    assert np.linalg.norm(load(ships_bundle, backend, precision="fp32")(path).embedding - expected) < 1e-4
    assert 0.99 < load(ships_bundle, backend, precision="int8")(path).embedding @ expected < 1 - 1e-6


@pytest.mark.slow
def test_the_authors_checkpoint_gives_the_authors_embeddings(tmp_path):
    folder = labelled_data("ships")
    torch.save(
        runpy.run_path(folder / "seeded_checkpoint.py")["seeded_checkpoint"](0), weights := tmp_path / "seeded.pth"
    )
    bundle, spec = (
        export("ships", tmp_path / "b", weights=weights, targets=["mobile", "cpu"]).path,
        load_model("ships", weights),
    )
    expected = np.load(folder / "seeded_embeddings.npz")
    for task in [spec.task_on(spec.sessions), *(load(bundle, backend).task for backend in ("litert", "onnxruntime"))]:
        found = [task(task.prepare([folder / "HOSS" / name])).embedding for name in expected["files"]]
        assert np.linalg.norm(found - expected["embeddings"], axis=1).max() < 1e-3


def test_the_last_block_sees_only_the_class_token_and_all_stays_on_the_fast_path(ships_bundle):
    graph = onnx.load(ships_bundle / "cpu/embedder.fp32.onnx").graph
    shapes = {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in graph.value_info}
    assert (shapes["blocks.10.mlp.fc1"], shapes["blocks.11.mlp.fc1"]) == ([1, 130, 768], [1, 1, 768])
    bundle = Bundle.open(ships_bundle)
    for variant in (variant for variant in bundle.manifest.variants if variant.target == "mobile"):
        assert not open_variant(variant, bundle.read, 1)["embedder"].unaccelerated()
        assert highest_rank(bundle.read(*variant.files)) == 4


def test_validation_gives_each_direction_beside_the_size_baseline(ships_bundle, ships_data, ships_weights):
    report = validate(ships_bundle, ships_data, weights=ships_weights)
    assert (report.passed, report.labelled) == (True, 12)
    assert {"rank-10", "optical→SAR mAP", "SAR→optical rank-1", "mAP by size alone"} <= report.reference_figures.keys()


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf, -9999, -1, 3.4e38])
def test_holes_in_a_sar_chip_are_black(model, hole):
    whole = fleet.chip(1, "SAR")
    for rows in (np.s_[20:60], np.s_[:]):
        holed, black = whole.copy(), whole.copy()
        holed[rows], black[rows] = hole, 0
        np.testing.assert_array_equal(model(holed).embedding, model(black).embedding)
        assert np.linalg.norm(model(holed).embedding) == pytest.approx(1)


def test_a_sar_files_no_data_value_is_a_hole(model, tmp_path):
    holed, black = fleet.chip(1, "SAR"), fleet.chip(1, "SAR")
    holed[:3], black[:3] = 9999, 0
    Image.fromarray(holed).save(tmp_path / "a.tif", tiffinfo={42113: "9999"})
    np.testing.assert_array_equal(model(tmp_path / "a.tif").embedding, model(black).embedding)


def test_modality_comes_from_the_name_or_an_option_and_is_asked_for_otherwise(ships_bundle, model, tmp_path):
    grey = (fleet.chip(1, "SAR") * 30).astype(np.uint8)
    for name in ("sardinia.png", "x-sar.png", "SAR_2_optical.png"):
        Image.fromarray(grey).save(tmp_path / name)
    assert [model(tmp_path / name).modality for name in ("x-sar.png", "SAR_2_optical.png")] == ["sar", "optical"]
    for unclear in (tmp_path / "sardinia.png", grey):
        with pytest.raises(AlightError, match="optical or SAR"):
            model(unclear)
    told = load(ships_bundle, precision="fp32", modality="sar", metres_per_pixel=2)(grey)
    assert told.metres == (2 * grey.shape[1], 2 * grey.shape[0])
    np.testing.assert_allclose(
        told.embedding, model(Chip(tmp_path / "x-sar.png", metres_per_pixel=2)).embedding, atol=1e-5
    )
    assert told.embedding @ model(tmp_path / "x-sar.png").embedding < 0.9999


def test_decibels_and_misnamed_chips_are_refused(model):
    with pytest.raises(AlightError, match="decibels"):
        model(10 * np.log10(fleet.chip(1, "SAR") / 10))
    with pytest.raises(AlightError, match="Is it SAR"):
        model(Chip(fleet.chip(1, "SAR"), "optical"))


def test_a_failed_download_says_where_the_file_is(monkeypatch):
    def refuse(*_):
        raise OSError

    monkeypatch.setattr(sources.huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(AlightError, match=r"HOSS_TransOSS.pth.*Alioth2000/TransOSS and pass it with --weights"):
        load_model("ships")


def test_the_losses_are_the_articles():
    features, ships = torch.tensor([[0.0], [1], [3], [7]]), torch.tensor([0, 0, 1, 1])
    margins = np.array([1 - 3, 1 - 2, 4 - 2, 4 - 6])
    assert triplet_loss(features, ships).item() == pytest.approx(np.log1p(np.exp(margins)).mean())
    optical, sar = torch.eye(2), torch.tensor([[2.0, 0], [3, 0]])
    expected = (np.log(2) + (np.log1p(np.exp(-1)) + np.log1p(np.e)) / 2) / 2
    assert contrastive_loss(optical, sar, torch.zeros(())).item() == pytest.approx(expected)


@pytest.mark.slow
def test_both_stages_train_a_tiny_vit_from_imagenet(ships_data, tmp_path):
    first, _ = train("ships", ships_data, tmp_path / "1", stage="pretrain", width="tiny", epochs=4, batch_size=12)
    second, _ = train("ships", ships_data, tmp_path / "2", weights=first, epochs=4, batch_size=16)
    start = load_file(sources.fetched(sources.IMAGENET["tiny"], "model.safetensors"))["patch_embed.proj.weight"]
    for name in ("patch_embed", "patch_embed_SAR"):
        assert 0 < (load_file(second)[f"base.{name}.proj.weight"] - start).abs().max() < 0.01
    assert export("ships", tmp_path / "b", weights=second, data=ships_data, targets=["mobile"]).report.passed


@pytest.mark.parametrize("stage", ["pretrain", "finetune"])
def test_each_stage_lowers_its_loss(ships_data, ships_weights, stage):
    from alight.models.ships.recipe import ShipsRecipe

    recipe = ShipsRecipe(ships_data, ships_weights, stage)
    assert not {chip.paths[0].name[:4] for chip in recipe.training} & {
        chip.paths[0].name[:4] for chip in recipe.held_out
    }
    batch, optimiser = (
        recipe.batch(range(4), 0, np.random.default_rng(0)),
        torch.optim.SGD(recipe.module.parameters(), 1e-3),
    )
    (before := recipe.loss(batch, 0)).backward()
    optimiser.step()
    assert recipe.loss(batch, 0) < before
