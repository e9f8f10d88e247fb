import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nds_plugin.engine.geo.grid import Grid, utm_epsg
from nds_plugin.engine.inference.tiles import Tiling

corners = st.integers(-500, 500)
sides = st.integers(1, 200)
grids = st.builds(Grid, st.just(32615), st.just(1.5), corners, corners, sides, sides)


def assemble(tiling, answers):
    whole = np.full(tiling.area.shape, np.nan)
    writes = np.zeros(tiling.area.shape, int)
    for strip, values in tiling.blend(answers):
        whole[strip.slices_in(tiling.area)] = values
        writes[strip.slices_in(tiling.area)] += 1
    assert writes.max(initial=0) <= 1
    return whole


@given(grids, st.integers(1, 64))
def test_snapping_gives_the_smallest_aligned_cover(grid, multiple):
    snapped = grid.snapped(multiple)
    assert snapped.overlap(grid) == grid
    assert not any(value % multiple for value in (snapped.left, snapped.top, *snapped.shape))
    assert snapped.width < grid.width + 2 * multiple


@given(grids)
def test_a_grid_covers_its_own_bounds_and_its_strips_tile_it(grid):
    assert Grid.covering(grid.bounds, grid.epsg, grid.pixel_m) == grid
    assert grid.transform @ (grid.width, grid.height) == (grid.bounds[2], grid.bounds[1])
    assert sum(strip.overlap(grid).height for strip in grid.strips(7)) == grid.height


def test_utm_zones_in_both_hemispheres():
    assert [utm_epsg(*place) for place in ((-93, 42), (147, -35), (-180, 1), (179.9, 1))] == [
        32615,
        32755,
        32601,
        32660,
    ]


@given(grids, st.data())
def test_blending_gives_back_exactly_what_the_given_tiles_show(grid, data):
    tiling = Tiling(grid.snapped(8), multiple=8, tile_px=48, overlap_px=16)
    picture = np.random.default_rng(0).random(tiling.area.shape)
    skip_some = data.draw(st.booleans())
    tiles = [tile for tile in tiling.tiles if not (skip_some and data.draw(st.booleans()))]
    expected = np.full_like(picture, np.nan) if skip_some else picture.copy()
    for tile in tiles:
        assert tile.overlap(tiling.area) == tile
        assert max(tile.shape) <= 48
        expected[tile.slices_in(tiling.area)] = picture[tile.slices_in(tiling.area)]
    blended = assemble(tiling, ((tile, picture[tile.slices_in(tiling.area)]) for tile in tiles))
    np.testing.assert_allclose(blended, expected, rtol=1e-4)
