import shutil
from dataclasses import replace

import numpy as np
import pytest
import rasterio
import torch
from PIL import Image

from nds_plugin.engine.geo.vectors import polygonize
from nds_plugin.engine.inference.inputs import network_input
from nds_plugin.engine.models.files import Model, load_model, save_model
from nds_plugin.engine.models.frames import INPUT_PLANES
from nds_plugin.engine.models.paper import Recurrent
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob
from nds_plugin.lab.evaluation.trials import MODEL, index_baseline, labelled_trials
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training import fit
from nds_plugin.lab.training.archive import Entry, find_fields, split, split_entries
from nds_plugin.lab.training.crops import FieldCrops
from nds_plugin.lab.training.fields import store_labelled
from nds_plugin.lab.training.loss import paper_loss, stress_loss
from nds_plugin.lab.training.recipes import PAPER_TABLES, PRESETS, Recipe
from nds_plugin.lab.training.samples import Field
from nds_plugin.lab.training.scores import Score, score
from nds_plugin.lab.training.season_files import write_season
from nds_plugin.lab.training.train import Training, train
from nds_plugin.records.card import Card, Figure, read_card
from tests.drawn import FROZEN_MODEL
from tests.engine.command import nds
from tests.fields import box, flights, read_flight, write_raster, write_shapes


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for seed in range(5):
        (folder / f"field {seed}").mkdir()
        write_season(simulate(seed, size=160, pixel_m=2), 2, folder / f"field {seed}")
    return folder


@pytest.fixture(scope="module")
def seed(archive):
    """One that splits the archive into three fields, one and one."""
    entries = find_fields([archive])
    return next(seed for seed in range(1000) if sizes(split_entries(entries, seed)) == [3, 1, 1])


def sizes(groups):
    return [len(groups.learning), len(groups.validating), len(groups.testing)]


@pytest.fixture(scope="module")
def dataset_zip(field, paths, tmp_path_factory):
    """The drawn field, laid out as the paper's dataset is: newest first, white outside, and of uneven sizes."""
    folder = tmp_path_factory.mktemp("dataset") / "Longitudinal_Nutrient_Deficiency/field_001"
    folder.mkdir(parents=True)
    with rasterio.open(field / "label.tif") as dataset:
        label = dataset.read(1)
    for number, path in enumerate(reversed(paths)):
        pixels = np.where(label == 255, np.uint8(255), read_flight(path)[0]).transpose(1, 2, 0)
        Image.fromarray(pixels).convert("RGBA").resize((600 + 9 * number,) * 2).save(folder / f"image_i{number}.png")
    for name, mask in (("nutrient_mask_g0", label == 1), ("bounday_mask", label != 255)):
        Image.fromarray(mask).convert("RGBA").save(folder / f"{name}.png")
    return shutil.make_archive(folder.parent, "zip", folder.parents[1], folder.parent.name)


def detection_scores(folder):
    return labelled_trials(find_fields([folder])[0], FROZEN_MODEL)[0].scores()


def test_a_field_scores_alike_as_geotiffs_with_polygon_labels_and_in_the_papers_zip(field, dataset_zip, tmp_path):
    shutil.copytree(field, tmp_path / "polygons")
    with rasterio.open(field / "label.tif") as dataset:
        write_shapes(tmp_path / "polygons/LABEL.geojson", polygonize(dataset.read(1) == 1, dataset.transform)[0], 4326)
    with pytest.raises(NdsError, match="keep one label"):
        detection_scores(tmp_path / "polygons")
    (tmp_path / "polygons/label.tif").unlink()
    plain, *others = map(detection_scores, (field, tmp_path / "polygons", type(field)(dataset_zip)))
    assert plain[MODEL].iou > 0.5
    assert [other[MODEL].iou for other in others] == pytest.approx([plain[MODEL].iou] * 2, abs=0.08)


def test_a_label_of_0_and_255_is_refused_and_not_read_as_all_healthy(field, tmp_path):
    shutil.copytree(field, tmp_path / "field")
    with rasterio.open(field / "label.tif") as dataset:
        label = dataset.read()
        place = {"crs": dataset.crs, "transform": dataset.transform}
    write_raster(tmp_path / "field/label.tif", np.uint8(label == 1) * 255, **place)
    with pytest.raises(NdsError, match="must be 1 on stress"):
        detection_scores(tmp_path / "field")


def test_a_label_that_lies_off_the_field_is_refused_and_not_read_as_all_healthy(field, tmp_path):
    shutil.copytree(field, tmp_path / "field", ignore=shutil.ignore_patterns("label.*"))
    write_shapes(tmp_path / "field/label.gpkg", [box(7000, 0, 7050, 50)])
    with pytest.raises(NdsError, match="lies off the field"):
        detection_scores(tmp_path / "field")


def test_splits_are_near_the_papers_shares_and_seeded():
    groups = split(range(386), seed=0, id_of=str)
    assert sizes(groups) == pytest.approx([232, 77, 77], abs=20)
    assert sorted(groups.learning + groups.validating + groups.testing) == list(range(386))
    assert groups == split(range(386), seed=0, id_of=str) != split(range(386), seed=1, id_of=str)


def test_a_field_keeps_its_group_as_the_archive_grows_and_one_field_is_always_learned_from():
    small = split(range(40), seed=0, id_of=str)
    grown = split(range(60, -1, -1), seed=0, id_of=str)
    assert set(small.testing) == set(grown.testing) & set(range(40))
    assert split(small.testing[:1], seed=0, id_of=str).learning == small.testing[:1]


def test_a_field_keeps_its_id_when_it_is_moved_relabelled_and_flown_again(archive, tmp_path):
    moved = shutil.copytree(archive / "field 0", tmp_path / "renamed")
    shutil.copy(archive / "field 1/label.tif", moved)
    shutil.copy(archive / "field 1/2026-07-14.tif", moved / "2026-08-01.tif")
    assert Entry(moved).id == Entry(archive / "field 0").id != Entry(archive / "field 1").id


def test_going_on_from_a_model_with_another_seed_never_tests_on_what_it_learned(archive, seed, tmp_path):
    entries = find_fields([archive])
    first = Training(tmp_path / "first.safetensors", Recipe(steps=2, crop_px=64), data=(archive,), seed=seed)
    train(first, print)
    (fresh,) = split_entries(entries, seed).testing

    def would_test_three_with_the_fresh_one(seed):
        testing = split_entries(entries, seed).testing
        return len(testing) == 3 and fresh in testing

    other = next(filter(would_test_three_with_the_fresh_one, range(10_000)))
    card = train(replace(first, out=tmp_path / "second.safetensors", seed=other, start_from=first.out), print)
    assert card.scores[0] == Figure("Test fields", 1)
    assert not fresh.is_among(card.learned_fields)


def test_a_label_counts_most_for_the_answers_that_fall_on_its_day():
    field = Field(np.ones((4, 3, 1, 2)), np.ones((4, 1, 2), bool), (-30, -20, -10, 0), np.array([[1, np.nan]]))
    sample = field.sample(Recipe().card("x"), ahead=1)
    assert sample.days.tolist() == [-30, -20, -10]
    assert (sample.weight[..., 0, 0] == 1).nonzero().tolist() == [[1, 2], [2, 1]]
    assert not sample.weight[..., 1].any()


def test_wise_crops_hold_stress_and_move_with_their_flights(field, tmp_path):
    recipe = replace(PRESETS["paper"], crop_px=32, pixel_m=2)
    card = recipe.card("x")
    crops = FieldCrops([store_labelled(Entry(field), card, tmp_path)], card, recipe, validating=False)
    torch.manual_seed(0)
    samples = [crops[number] for number in range(40)]
    assert np.mean([sample.stress.any() for sample in samples]) > 0.9  # a rotation can lose a corner
    green, stress = (
        torch.cat(parts) for parts in zip(*((s.colour[-1, 1], s.stress[-1, 0]) for s in samples), strict=True)
    )
    assert green[stress > 0.5].median() > green[stress == 0].median() + 0.05


@pytest.mark.parametrize("loss", [stress_loss, paper_loss])
def test_unknown_ground_teaches_nothing(loss):
    logits = torch.zeros(1, 3, 1, 2, 2, requires_grad=True)
    weight = torch.tensor([[1.0, 1], [0, 0]]).expand_as(logits)
    loss(logits, torch.tensor([[1.0, 0], [1, 0]]).expand_as(logits), weight).backward()
    assert (logits.grad.sign() == torch.tensor([[-1, 1], [0, 0]])).all()


def test_the_head_is_a_3d_convolution():
    recurrent = Recurrent((2,), 1)
    steps = torch.randn(3, 1, 2, 5, 5)
    kernel = recurrent.head.weight.reshape(1, 3, 2, 3, 3).transpose(1, 2)
    expected = torch.nn.functional.conv3d(steps.permute(1, 2, 0, 3, 4), kernel, recurrent.head.bias, padding=1)
    torch.testing.assert_close(torch.stack(recurrent(list(steps)), dim=2), expected)


@pytest.mark.parametrize("preset", [name for name in PRESETS if name.count("-") < 2 or "lstm" in name][1:])
def test_each_variant_learns_from_every_flight_that_it_takes(preset):
    card = PRESETS[preset].reduced().card(preset)
    colour = torch.randn(2, card.most_flights, INPUT_PLANES, 32, 32, requires_grad=True)
    logits = Model.untrained(card).network(colour / 10, torch.ones_like(colour[:, :, 0]), None)
    logits[:, -1].square().sum().backward()
    assert logits.shape[2:] == (1, 32, 32)
    assert colour.grad.abs().sum((0, 2, 3, 4)).all()


def test_the_tables_list_every_variant():
    assert {row.preset for rows in PAPER_TABLES.values() for row in rows} == PRESETS.keys() - {"default"}


def test_the_full_size_paper_network_maps_a_field_and_refuses_what_it_was_not_trained_for(archive, tmp_path):
    model = tmp_path / "b5.safetensors"
    save_model(Model.untrained(PRESETS["paper-ahead-1"].card("b5")), model)
    season = flights(sorted(archive.glob("field 0/20*.tif")))
    assert run(MapJob(season, tmp_path / "run", ahead=1, model=model)).days_ahead == 10
    for chosen, ahead, message in ((season, 0, "use Predict 1 ahead"), (season[1:], 1, "needs 3 flights")):
        with pytest.raises(NdsError, match=message):
            run(MapJob(chosen, tmp_path / "refused", ahead, model=model))


def test_an_index_model_takes_the_band_named_infrared(paths, tmp_path):
    model = tmp_path / "ndvi.safetensors"
    save_model(Model.untrained(PRESETS["ndvi"].reduced().card("ndvi")), model)
    with pytest.raises(NdsError, match="has no near infrared band"):
        run(MapJob(flights(paths), tmp_path / "refused", model=model))
    rgb, valid, place = read_flight(paths[-1])

    def name_bands(dataset):
        dataset.descriptions = ("NIR", "Red", "Green", "Blue")

    four = write_raster(tmp_path / "four.tif", np.uint16([2 * rgb[1].astype(int), *rgb]) * valid, name_bands, **place)
    assert run(MapJob(flights([four]), tmp_path / "run", model=model)).model == "ndvi"


def test_training_resumes_and_gives_a_model_that_runs(paths, tmp_path, monkeypatch):
    steps = []
    learn = fit.Fitting.training_step

    def cut_once_at_the_third_step(self, batch):
        steps.append(self.global_step)
        if len(steps) == 3:
            raise InterruptedError
        return learn(self, batch)

    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 2)
    monkeypatch.setattr(fit.Fitting, "training_step", cut_once_at_the_third_step)
    job = Training(tmp_path / "mine.safetensors", Recipe(steps=4, crop_px=64))
    with pytest.raises(InterruptedError):
        train(job, print)
    train(job, print)
    assert steps == [0, 1, 2, 2, 3]
    assert list(tmp_path.iterdir()) == [job.out]
    assert run(MapJob(flights(paths), tmp_path / "run", model=job.out)).model == "mine"


def test_keeping_all_of_the_starting_model_gives_it_back(tmp_path):
    job = Training(tmp_path / "same.safetensors", Recipe(steps=2, crop_px=64), start_from=FROZEN_MODEL, keep=1)
    assert train(job, print).trained_on == "simulated seasons only"
    torch.testing.assert_close(*(list(load_model(path).network.parameters()) for path in (job.out, FROZEN_MODEL)))


def test_an_archive_trains_in_mixed_precision_and_is_then_scored_only_on_fields_held_back(
    archive, seed, tmp_path, capsys
):
    model = tmp_path / "own.safetensors"
    start = ("--start-from", FROZEN_MODEL, "--precision", "bf16-mixed", "--seed", seed)
    assert nds("train", archive, "--out", model, "--steps", 2, "--reduced", *start) == 0
    card = read_card(model)
    assert "simulated seasons only, then 3 labelled fields" in card.trained_on
    options = f"--steps 2 --start-from simulated-2.safetensors --reduced --seed {seed}"
    assert card.command == f"nds train {archive.name} {options}"
    assert not torch.equal(*(load_model(path).network.head.weight for path in (model, FROZEN_MODEL)))
    capsys.readouterr()
    assert nds("evaluate", archive, "--model", model, "--sheet", tmp_path / "sheet.png") == 0
    printed = capsys.readouterr().out
    assert printed.count(split_entries(find_fields([archive]), seed).testing[0].name) == 6
    assert "learned from them: 4 fields" in printed
    assert Image.open(tmp_path / "sheet.png").size == (1200, 3 * 418)


def test_compare_prints_the_papers_figures_beside_its_own_and_says_what_it_could_not_train(
    archive, seed, tmp_path, capsys
):
    only = ("--only", "only-lstm", "--only", "ndvi", "--seed", seed)
    for _ in range(2):
        assert nds("compare", archive, "--out", tmp_path, "--reduced", "--steps", 2, "--no-pretrained", *only) == 0
    printed = capsys.readouterr().out
    figures = {figure.name: figure.value for figure in read_card(tmp_path / "only-lstm.safetensors").scores}
    assert f"only-lstm  {figures['F1']:.2f}  {figures['IoU']:.2f}  0.48      0.43" in printed
    assert printed.count("Training only-lstm") == 1
    assert "ndvi was not trained" in printed


def test_scores_on_a_map_small_enough_to_check_by_eye():
    probability = np.array([[0.9, 0.8, 0.0, 0.7, 0.0, 0.2, 0.0, 0.9]])
    stressed = np.array([[1, 1, 0, 0, 0, 1, 0, 0]], bool)
    result = score(probability, stressed, counted=np.arange(8)[None] < 7)
    assert (result.iou, result.f1, result.average_precision) == pytest.approx((1 / 2, 2 / 3, (1 + 1 + 3 / 4) / 3))
    assert (result.patches, result.found, result.falsely_raised) == (2, 1, 1)
    missed = score(np.zeros((1, 4)), np.ones((1, 4), bool), np.ones((1, 4), bool))
    assert Score.pooled([result, missed]).iou == 2 / 8
    assert result.iou == 1 / 2


def test_a_healthy_field_left_alone_scores_a_full_iou():
    result = score(np.zeros((2, 2)), np.zeros((2, 2), bool), np.ones((2, 2), bool))
    assert (result.iou, result.f1, result.average_precision, result.patches) == (1, 1, 0, 0)


def test_the_index_takes_the_twentieth_that_is_greenest_against_blue_whatever_its_red():
    colour = np.zeros((3, 100, 100))
    colour[:, :5] = np.array([0.6, 0.2, 0])[:, None, None]  # yellow
    colour[:, 50:55] = np.array([0, 0.3, 0.3])[:, None, None]  # pale, with more excess green
    valid = np.ones((100, 100), bool)
    flagged = index_baseline(network_input(colour[None], valid[None], Card("", "", ""))[0, -1], valid, pixel_m=2) >= 0.5
    assert flagged[:5].mean() > 0.99
    assert not flagged[5:].any()
