"""The ground that a forecast flags and a detection of the same field does not."""

from pathlib import Path

import numpy as np
import shapely
from rasterio.vrt import WarpedVRT

from nds_plugin.engine.analysis.stress_map import RunMaps
from nds_plugin.engine.geo.vectors import Features, polygonize, write_polygons
from nds_plugin.engine.imagery.source import opened
from nds_plugin.jobs.requests import ChangeJob
from nds_plugin.jobs.results import Change
from nds_plugin.records.run import PROBABILITY_FILE
from nds_plugin.records.staging import free_stem


def write_change(job: ChangeJob, staging: Path) -> Change:
    """Writes that ground as polygons."""
    forecast = RunMaps(job.out)
    outlines = []
    with opened(job.detection / PROBABILITY_FILE, str(job.detection)) as dataset:
        for stress in forecast.read():
            rows, columns = stress.probability.shape
            with WarpedVRT(dataset, crs=stress.crs, transform=stress.transform, width=columns, height=rows) as today:
                new = (stress.probability >= job.threshold) & (today.read(1) < job.threshold)
            polygons, _ = polygonize(new, stress.transform)
            outlines.append(polygons)
    shapes = np.concatenate(outlines)
    file = f"{free_stem('new', job.out)}.gpkg"
    area_ha = shapely.area(shapes) / 10_000
    write_polygons(Features(shapes, forecast.crs, {"area_ha": area_ha}), staging / file)
    return Change(file, float(area_ha.sum()))
