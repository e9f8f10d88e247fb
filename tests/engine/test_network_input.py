import json
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import requires

import numpy as np
import pytest

from nds_plugin.engine.imagery.indices import INDICES
from nds_plugin.engine.imagery.stack import stack_flights
from nds_plugin.engine.inference.inputs import network_input, part_reader
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob
from nds_plugin.lab.simulator import spectra
from nds_plugin.lab.simulator.canvas import Canvas
from nds_plugin.records.card import NEW_ARCHITECTURE, Card
from tests.drawn import FROZEN_MODEL
from tests.fields import flights, read_flight, write_raster

CARD = Card("any", "", "", NEW_ARCHITECTURE)


@pytest.mark.parametrize("pale_rows", [8, 64])
def test_the_input_is_against_sound_crop_however_wide_the_stress_and_from_each_flights_own_bands(pale_rows):
    colour = np.zeros((2, 5, 100, 100), np.float32)
    colour[:, :, :pale_rows] = np.array([0.1, 0.2, 0.05, 0.1, 0])[:, None, None]
    colour -= np.median(colour, axis=(2, 3), keepdims=True)
    colour[0, 3:] = np.nan  # a photo
    colour[1, 2] = np.nan  # no blue
    planes = network_input(colour, np.ones((2, 100, 100), bool), CARD)
    assert planes[:, 1, 0, 0] == pytest.approx([0.2, 0.2])
    sufficiency = planes[:, -1]
    assert sufficiency[:, 0, 0] == pytest.approx([-0.15, -0.22])
    assert sufficiency[:, -1, 0] == pytest.approx([0, 0])


def test_a_tile_is_judged_against_the_whole_part(paths, tmp_path):
    (part,) = stack_flights(flights(paths), None, CARD, tmp_path, lambda done: None).parts
    read = part_reader(part, CARD)
    area = part.grid.snapped(32)
    stressed = part.grid.part(90, 60, 24, 24)
    whole, _ = read(area)
    tile, _ = read(stressed)
    assert np.median(tile[-1, -1]) < -0.2
    np.testing.assert_allclose(tile, whole[..., *stressed.slices_in(area)], atol=1e-6)


def test_an_older_model_refuses_a_flight_without_blue(paths, tmp_path):
    (red, green, _), valid, place = read_flight(paths[-1])

    def name_bands(dataset):
        dataset.descriptions = ("Green", "Red", "NIR")

    bands = np.uint16([green, red, np.full_like(red, 250)]) * valid
    flight = write_raster(tmp_path / "survey.tif", bands, name_bands, nodata=0, **place)
    with pytest.raises(NdsError, match=r"survey\.tif has no blue band, which the model simulated-2 needs"):
        run(MapJob(flights([flight]), tmp_path / "run", model=FROZEN_MODEL))


def test_a_spray_date_takes_the_nearest_output_that_was_trained():
    assert [CARD.ahead_for(days) for days in (0, 4, 5, 14, 15, 25)] == [0, 0, 1, 1, 2, 2]
    for card, days in ((CARD, -1), (CARD, 26), (replace(CARD, aheads=(2,), horizon_days=(20,)), 3)):
        with pytest.raises(NdsError, match="The spray date is"):
            card.ahead_for(days)


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")
def test_the_stored_spectra_are_prosails():
    """PROSAIL needs an older NumPy than the engine's, so uv lays it over this environment for one command."""
    extra = [f"--with={wanted.partition(';')[0]}" for wanted in requires("nds-plugin") if "spectra" in wanted]
    script = f"from {spectra.__name__} import canopy_spectra; print(canopy_spectra(3).tolist())"
    command = "uv", "run", "--quiet", "--no-project", "--python", sys.executable, *extra, "python", "-c", script
    made = json.loads(subprocess.check_output(command))
    with np.load(spectra.SPECTRA_FILE) as stored:
        np.testing.assert_allclose(stored["canopies"][3], made, rtol=2e-3)


@pytest.mark.parametrize("index", INDICES)
def test_every_index_falls_with_chlorophyll_through_every_simulated_camera(index):
    for seed in range(30):
        palette = spectra.draw_palette(Canvas(np.random.default_rng(seed), 8, 2, bands=5))
        log_index = index.log_of(palette.paling(np.array([[0, 0.2, 0.8]]))).ravel()
        assert (np.diff(log_index) < -0.01).all()
