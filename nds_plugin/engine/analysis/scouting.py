"""Points to walk to, in the largest and most certain patches, as GPX and KML."""

from pathlib import Path

import numpy as np
import shapely

from nds_plugin.engine.export.kml import new_document
from nds_plugin.engine.export.markup import Element, add, save
from nds_plugin.engine.geo.vectors import read_features, reproject
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import ScoutJob
from nds_plugin.jobs.results import STRESS_FILE, Scouting
from nds_plugin.records.staging import free_stem

MOST_POINTS = 20


def write_scouting(job: ScoutJob, staging: Path) -> Scouting:
    patches = read_features(job.patches or job.run / STRESS_FILE)
    if not len(patches.geometries):
        raise NdsError(f"{job.run.name} has no stress patches, so there is nothing to scout.")
    ranked = patches.take(np.argsort(-patches.columns["area_ha"] * patches.columns["mean_probability"])[:MOST_POINTS])
    # The point farthest from the edge, so that a phone's error still leaves the scout inside the patch.
    hearts = shapely.get_point(shapely.maximum_inscribed_circle(ranked.geometries, 0.5), 0)
    places = shapely.get_coordinates(reproject(hearts, ranked.crs, 4326))
    gpx = Element("gpx", xmlns="http://www.topografix.com/GPX/1/1", version="1.1", creator="Crop Stress")
    kml, document = new_document(job.run.name)
    for row, (longitude, latitude) in enumerate(places):
        about = f"{ranked.columns['area_ha'][row]:.2f} ha, probability {ranked.columns['mean_probability'][row]:.0%}"
        waypoint, placemark = add(gpx, "wpt", lat=f"{latitude:.7f}", lon=f"{longitude:.7f}"), add(document, "Placemark")
        for element, description in ((waypoint, "desc"), (placemark, "description")):
            add(element, "name", f"Stress {row + 1:02}")
            add(element, description, about)
        add(add(placemark, "Point"), "coordinates", f"{longitude:.7f},{latitude:.7f}")
    stem = free_stem("scouting", job.out)
    waypoints, placemarks = save(gpx, staging / f"{stem}.gpx"), save(kml, staging / f"{stem}.kml")[0]
    from_gpx = [(waypoint.attrib["lon"], waypoint.attrib["lat"]) for waypoint in waypoints]
    from_kml = [(point.text or "").split(",") for point in placemarks.iterfind(".//{*}coordinates")]
    if not np.allclose(np.array([from_gpx, from_kml], float), places, rtol=0, atol=1e-6):
        raise NdsError(
            "The scouting points did not read back as they were written, so they were not kept: report this."
        )
    return Scouting((f"{stem}.gpx", f"{stem}.kml"), len(places))
