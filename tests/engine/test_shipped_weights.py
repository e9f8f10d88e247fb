"""How well the shipped weights do. Only this file should need another look when they change."""

import numpy as np
import pytest
import rasterio
import torch
from scipy import ndimage

from nds_plugin.bundled import SHIPPED_CARD, SHIPPED_MODEL
from nds_plugin.engine.inference.probability import whole_map
from nds_plugin.engine.inference.runner import loaded
from nds_plugin.engine.models.files import load_model
from nds_plugin.engine.sample import write_sample
from nds_plugin.lab.evaluation.painting import blotches, flagged, paint, round_patch
from nds_plugin.lab.evaluation.trials import INDEX, MODEL, labelled_trials
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.archive import Entry
from nds_plugin.lab.training.samples import Field, season_field
from nds_plugin.lab.training.scores import iou
from nds_plugin.records.card import read_card
from tests.fields import probability

REAL_FIELDS = ("275", "267", "165")


def detection_scores(folder):
    return labelled_trials(Entry(folder), SHIPPED_MODEL)[0].scores()


def even_field(seed, lacking):
    """Three flights of healthy crop in uneven light, without the bands that are numbered in `lacking`."""
    rng = np.random.default_rng(seed)
    light = rng.normal(0, 0.03, (3, 1, 192, 192)) + ndimage.gaussian_filter(rng.normal(0, 0.4, (192, 192)), 5)
    colour = np.repeat(light, 5, axis=1)
    colour[:, lacking] = np.nan
    return Field(colour, np.ones((3, 192, 192), bool), (-24, -12, 0), label=np.zeros((192, 192)))


def test_they_find_the_drawn_field_that_the_tests_of_plumbing_map(field, detected):
    with rasterio.open(detected / "probability.tif") as dataset:
        truth = Entry(field).unpack(detected, read_card(SHIPPED_MODEL)).truth(dataset.profile)
    assert iou(probability(detected) >= 0.5, truth == 1) > 0.7


def test_they_beat_the_index_on_the_sample_field(tmp_path):
    write_sample(tmp_path)
    scores = detection_scores(tmp_path)
    assert scores[MODEL].iou > max(0.45, scores[INDEX].iou)


@pytest.mark.parametrize(("seed", "lacking"), [(0, [3, 4]), (1, [3, 4]), (2, [2]), (3, [])])
def test_wider_or_stronger_stress_never_gives_less(seed, lacking):
    """For photos, a camera without blue, and one with five bands."""
    field = even_field(seed, lacking)
    valid = field.valid
    shift = np.outer((0.55, 0.8, 1), (0.16, 0.25, 0.04, 0.13, -0.02))
    runner = loaded(SHIPPED_MODEL, "cpu")
    patches = [round_patch(valid[-1], 2, width_m=width) for width in (40, 120, 250)]
    blotched = [blotches(valid[-1], 2, share=share, seed=seed) for share in (0.1, 0.35, 0.65)]
    for shapes in (patches, blotched):
        mild, strong = (
            np.array([flagged(runner, paint(field, where, strength * shift, 2))[where].sum() for where in shapes])
            for strength in (1, 2)
        )
        assert (mild >= 0.8 * np.sum(shapes, axis=(1, 2))).all()
        assert (np.diff([mild, strong]) > 0).all()
        assert (strong >= 0.95 * mild).all()  # an edge can move by a pixel


@pytest.mark.parametrize("green", [0.2, 0.45])
def test_they_find_a_patch_that_only_the_latest_flight_shows(green):
    field = even_field(0, lacking=[3, 4])
    where = round_patch(field.valid[-1], 2, width_m=80)
    painted = paint(field, where, green * np.outer((0, 0, 1), (0.65, 1, 0.2)), 2)
    assert flagged(loaded(SHIPPED_MODEL, "cpu"), painted)[where].mean() > 0.8


def test_the_card_gives_their_scores_on_the_real_fields(real_data):
    card = SHIPPED_CARD.read_text(encoding="utf-8")
    assert read_card(SHIPPED_MODEL).name in card.splitlines()[0]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in card.splitlines() if line.startswith("|")]
    stated = {name: overlap for name, overlap, *_ in rows}
    measured = [detection_scores(real_data / "flights" / f"field_{name}")[MODEL].iou for name in REAL_FIELDS]
    assert [float(stated[name]) for name in (*REAL_FIELDS, "Mean")] == pytest.approx(
        [*measured, np.mean(measured)], abs=0.015
    )


def test_they_find_the_strip_in_the_datasets_own_pictures(real_data):
    assert detection_scores(real_data / "lnd/field_275")[MODEL].iou > 0.7


@pytest.mark.parametrize("shift", [0, 192])
def test_they_look_no_further_than_the_tiles_overlap(shift):
    """So tiles match one pass over the whole field, wherever their origin lies."""
    model = load_model(SHIPPED_MODEL)
    field = season_field(simulate(12, size=1152, pixel_m=2), model.card)
    colour = np.pad(field.colour, [(0, 0), (0, 0), (shift, 0), (shift, 0)])
    valid = np.pad(field.valid, [(0, 0), (shift, 0), (shift, 0)])
    with torch.no_grad():
        eager = model.network(*(torch.tensor(np.array([part])) for part in (colour, valid, field.days)))
    whole = eager[0, -1, 0].sigmoid().numpy() * valid[-1]
    tiled = whole_map(loaded(SHIPPED_MODEL, "cpu"), colour, valid, field.days, horizon=0)
    assert (whole > 0.5).sum() > 500
    assert iou(tiled > 0.5, whole > 0.5) >= 0.99
    assert np.abs(tiled - whole).mean() < 0.005
