"""Each shortcut gives what the long way does."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st

from nds_plugin.bundled import SHIPPED_MODEL
from nds_plugin.engine.geo.vectors import intersecting, read_features, tiled_ground
from nds_plugin.engine.imagery import cache, resample
from nds_plugin.engine.inference.probability import whole_map
from nds_plugin.engine.inference.runner import Runner
from nds_plugin.engine.models.convlstm import ConvLSTM
from nds_plugin.engine.models.files import load_model
from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.requests import InspectJob, ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.lab.simulator.season import simulate
from nds_plugin.lab.training.samples import season_field
from tests.engine.scenes import photo, stacked
from tests.fields import box, flights, write_probability, write_shapes


@pytest.fixture
def decoded(tmp_path, monkeypatch):
    """The files that are decoded, starting from an empty cache."""
    monkeypatch.setenv("NDS_CACHE", str(tmp_path))
    files = []
    decode = resample.read_bins
    monkeypatch.setattr(resample, "read_bins", lambda source, *rest: files.append(source.path) or decode(source, *rest))
    return files


def test_a_week_and_another_field_later_only_the_new_flight_is_decoded(decoded, tmp_path):
    def check(files):
        assert run(InspectJob(flights(files), Path(mkdtemp(dir=tmp_path)))).problem is None

    season = [photo(tmp_path / f"2026-06-{day}.tif", size=100, seed=day) for day in range(10, 16)]
    check(season[:5])
    for entry in tmp_path.glob("*/*.tif"):
        os.utime(entry, (0, time.time() - 7 * 86_400))
    check([photo(tmp_path / f"other/2026-06-{day}.tif", size=100, seed=day) for day in range(10, 20)])
    decoded.clear()
    check(season)
    assert decoded == season[-1:]


def test_a_boundary_that_is_drawn_later_is_cut_from_what_was_decoded(decoded, tmp_path):
    flight = photo(tmp_path / "a.tif")
    boundary = write_shapes(tmp_path / "field.gpkg", [box(70, 90, 200, 250)])
    stacked(flight, tmp_path / "cache")
    cut = stacked(flight, tmp_path / "cache", boundary)
    assert decoded == [flight]
    direct = stacked(flight, tmp_path / "empty", boundary)
    np.testing.assert_equal(cut.read(cut.grid), direct.read(direct.grid))


def test_the_cache_is_bounded_but_spares_what_is_needed(tmp_path, monkeypatch):
    entries = [tmp_path / f"{number:024}_0_-5_1_1.tif" for number in range(14)]
    for number, entry in enumerate(entries):
        entry.write_bytes(bytes(10))
        os.utime(entry, (0, time.time() - number - cache.KEPT_S * (number >= 11)))
    mine = tmp_path / "mine.tif"
    mine.touch()
    os.utime(mine, (0, 0))
    cache.trim(tmp_path)
    mine.unlink()
    assert sorted(tmp_path.iterdir()) == entries[:11]
    monkeypatch.setattr(cache, "MOST_BYTES", 55)
    cache.trim(tmp_path, needed=[entries[8]])
    assert sorted(tmp_path.iterdir()) == [*entries[:5], entries[8]]


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_geopackage_that_has_been_edited_is_read_afresh(journal, tmp_path):
    path = write_shapes(tmp_path / "marks.gpkg", [box(0, 0, 9, 9), box(20, 0, 29, 9)], stress=[1, 0])
    with closing(sqlite3.connect(path, isolation_level=None)) as editor:
        editor.execute(f"PRAGMA journal_mode = {journal}")
        read_features(path).columns["stress"][:] = 7
        assert read_features(path).columns["stress"].tolist() == [1, 0]
        editor.execute("DELETE FROM marks WHERE stress = 1")
        assert read_features(path).columns["stress"].tolist() == [0]


def test_zones_do_not_depend_on_what_was_drawn_before(tmp_path):
    def drawn(folder, **settings):
        zoning = run(ZonesJob(folder, ZoneSettings(**settings)))
        files = (folder / zoning.file, folder / "patches" / zoning.file)
        return [shapely.to_wkb(read_features(file).geometries).tolist() for file in files]

    ramp = np.linspace(0, 1, 120) * np.ones((150, 1))
    used = tmp_path / "used"
    used.mkdir()
    first = drawn(write_probability(used, ramp), threshold=0.4)
    mirrored = drawn(write_probability(used, ramp[:, ::-1]), threshold=0.4)
    assert mirrored != first
    turned = drawn(used, threshold=0.7, heading_deg=30)
    assert mirrored == drawn(shutil.copytree(used, tmp_path / "one"), threshold=0.4)
    assert turned == drawn(shutil.copytree(used, tmp_path / "other"), threshold=0.7, heading_deg=30)


def test_the_fused_gates_are_the_textbook_convlstm():
    lstm = ConvLSTM(3, 4)
    steps = torch.randn(3, 1, 3, 6, 6)
    state = cell = torch.zeros(1, 4, 6, 6)
    for features, fused in zip(steps, lstm(list(steps)), strict=True):
        gates = lstm.from_input(features) + lstm.from_hidden(state)
        input_gate, forget_gate, output_gate, candidate = gates.chunk(4, dim=1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        state = output_gate.sigmoid() * cell.tanh()
        torch.testing.assert_close(fused, state)


def test_the_lanes_and_batches_of_a_gpu_give_the_same_map():
    runner = Runner(load_model(SHIPPED_MODEL), "cpu")
    field = season_field(simulate(1, size=352, pixel_m=2), runner.card)
    runner.tile_px = 320
    expected = whole_map(runner, field.colour, field.valid, field.days, 0)
    runner.lanes = 2
    runner.batch_tiles = 2
    np.testing.assert_allclose(whole_map(runner, field.colour, field.valid, field.days, 0), expected, atol=1e-4)


@pytest.mark.parametrize("fault", ["memory", "driver", "overflow", "coarse", "wrong"])
def test_a_failing_gpu_still_gives_the_right_answer(fault, monkeypatch):
    """No GPU is needed: its part is played by the CPU."""
    runner = Runner(load_model(SHIPPED_MODEL), "cpu")
    forward = Runner._forward
    inputs = (
        np.random.default_rng(0).normal(0, 0.1, (5, 3, 6, 32, 32)).astype(np.float32),
        np.ones((5, 3, 32, 32), bool),
    )
    expected = runner.probability(*inputs, [-20, -10, 0], 0)

    def on_gpu(self, colour, *rest, device, half):
        if device.type == "cuda" and fault == "memory" and len(colour) > 2:
            raise torch.cuda.OutOfMemoryError
        if device.type == "cuda" and fault == "driver":
            raise RuntimeError("CUDA error: no kernel image is available")
        answers = forward(self, colour, *rest, device=torch.device("cpu"), half=False)
        if (fault == "coarse" and half) or (fault == "wrong" and device.type == "cuda"):
            return answers + 0.01
        return answers * np.nan if half and fault == "overflow" else answers

    monkeypatch.setattr(Runner, "_forward", on_gpu)
    runner.device = torch.device("cuda")
    runner.batch_tiles = 5
    runner._half = True
    np.testing.assert_allclose(runner.probability(*inputs, [-20, -10, 0], 0), expected, atol=1e-5)
    outcome = {"memory": ("cuda", 2, False), "driver": ("cpu", 1, True), "overflow": ("cuda", 5, False)}
    outcome |= {"coarse": outcome["overflow"], "wrong": outcome["driver"]}
    assert (runner.device.type, runner.batch_tiles, bool(runner.notices)) == outcome[fault]


boxes = st.builds(lambda x, y, w, h: shapely.box(x, y, x + w, y + h), *[st.integers(1, 9)] * 4)
shapes = st.lists(st.builds(lambda a, b, c: (a | c) - b, boxes, boxes, boxes), min_size=1, max_size=4)


@given(shapes, shapes)
def test_intersecting_finds_the_pairs_that_geos_does(first, second):
    expected = np.argwhere(shapely.intersects(np.array(first)[:, None], second))
    assert set(zip(*intersecting(np.array(first), np.array(second)), strict=True)) == set(map(tuple, expected))


corners = st.integers(0, 3)
tiles = st.builds(
    lambda x, y, side: shapely.box(x, y, x + side, y + side), corners, corners, st.sampled_from([1, 1, 2])
)


@given(st.lists(tiles, min_size=1, max_size=12))
def test_tiled_ground_is_never_found_where_tiles_overlap(areas):
    union = shapely.union_all(areas)
    is_overlapping = union.area < shapely.area(areas).sum()
    ground = tiled_ground(shapely.segmentize(areas, 1))
    assert ground is None if is_overlapping else ground.equals(union)
