"""KML, coloured by rate, for Google Earth and phones. GDAL's own KML driver cannot fill a polygon with colour."""

import numpy as np
import shapely

from nds_plugin.engine.export.markup import Element, add, save
from nds_plugin.engine.export.target import Target, Written
from nds_plugin.engine.prescription.prescription import Prescription, rated

NAMESPACE = "http://www.opengis.net/kml/2.2"


def write(prescription: Prescription, target: Target) -> Written:
    """Writes a placemark for each polygon, and reads them back."""
    root = Element("kml", xmlns=NAMESPACE)
    document = add(root, "Document")
    add(document, "name", prescription.names.field or target.stem)
    zones = prescription.polygons
    highest = prescription.rates.max()
    for polygon, rate in zip(shapely.orient_polygons(zones.geometries), zones.columns["rate"], strict=True):
        placemark = add(document, "Placemark")
        add(placemark, "name", f"{rate:g} {prescription.unit.name}")
        opacity = round(60 + 140 * rate / highest) if rate else 0
        add(add(add(placemark, "Style"), "PolyStyle"), "color", f"{opacity:02x}ffbe00")  # alpha, blue, green, red
        data = add(placemark, "ExtendedData")
        for name, value in {"rate": rate, **prescription.labels}.items():
            add(add(data, "Data", name=name), "value", value)
        shape = add(placemark, "Polygon")
        for number, ring in enumerate(shapely.get_rings(polygon)):
            boundary = add(add(shape, "innerBoundaryIs" if number else "outerBoundaryIs"), "LinearRing")
            pairs = (f"{x:.9f},{y:.9f}" for x, y in shapely.get_coordinates(ring).tolist())
            add(boundary, "coordinates", " ".join(pairs))
    placemarks = save(root, target.file(".kml")).findall(".//{*}Placemark")
    rates = [float(placemark.findtext(".//{*}Data[@name='rate']/{*}value", "")) for placemark in placemarks]
    return Written(target.file(".kml"), rated(list(map(_read_polygon, placemarks)), rates))


def _read_polygon(placemark: Element) -> shapely.Polygon:
    texts = (ring.text or "" for ring in placemark.iterfind(".//{*}coordinates"))
    outer, *holes = (np.array([pair.split(",") for pair in text.split()], float) for text in texts)
    return shapely.Polygon(outer, holes)
