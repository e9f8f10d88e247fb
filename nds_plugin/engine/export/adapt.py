"""An ADAPT Standard 2.0 work order, with its rates in a GeoTIFF."""

import json
from typing import Any

import shapely

from nds_plugin.engine.export.rate_grid import cell_size_m, read_geotiff, to_grid, write_geotiff
from nds_plugin.engine.export.target import Target, Written
from nds_plugin.engine.prescription.prescription import Prescription

RATES_FILE = "rates.tif"


def write(prescription: Prescription, target: Target) -> Written:
    """Writes the work order and its GeoTIFF into a folder of their own, and reads them back."""
    folder = target.file("")
    folder.mkdir()
    write_geotiff(to_grid(prescription), folder / RATES_FILE, compress="deflate")
    field = prescription.names.field or target.stem
    order = _entry("order", f"{field}: fertiliser", fieldId="field", operations=[_operation(prescription)])
    root = {
        "rootSchemaVersion": "2.0.2",
        "catalog": _catalog(prescription, field),
        "documents": {"workOrders": [order]},
    }
    path = folder / "adapt.json"
    path.write_text(json.dumps(root, indent=2), encoding="utf-8")
    (operation,) = json.loads(path.read_bytes())["documents"]["workOrders"][0]["operations"]
    grid = read_geotiff(folder / operation["spatialRecordsFile"])
    return Written(path, grid.zones(prescription), cell_size_m(prescription))


def _catalog(prescription: Prescription, field: str) -> dict[str, Any]:
    names = prescription.names
    form = "LIQUID" if prescription.unit.is_volume else "SOLID"
    product = prescription.product.name or "Fertiliser"
    boundary = {"geometry": shapely.to_wkt(shapely.orient_polygons(prescription.outline), 9)}
    return {
        "growers": [_entry("grower", names.grower or "Grower")],
        "farms": [_entry("farm", names.farm or "Farm", growerId="grower")],
        "fields": [_entry("field", field, farmId="farm", activeBoundaryId="boundary")],
        "fieldBoundaries": [_entry("boundary", field, fieldId="field", boundary=boundary)],
        "products": [_entry("product", product, productTypeCode="FERTILIZER_CHEMICAL", productFormCode=form)],
    }


def _operation(prescription: Prescription) -> dict[str, Any]:
    base_rate = prescription.base_rate * prescription.unit.metric
    variable = _entry(
        "rate",
        "Target rate",
        definitionCode="AppliedVolumePerAreaTarget" if prescription.unit.is_volume else "AppliedMassPerAreaTarget",
        productId="product",
        geoTIFFBandIndex=1,
        defaultRate=base_rate,
        lossOfGNSSRate=base_rate,
        outOfFieldRate=0,
    )
    return _entry(
        "operation",
        "Fertilising",
        operationTypeCode="APPLICATION_FERTILIZING",
        productIds=["product"],
        spatialRecordsFile=RATES_FILE,
        variables=[variable],
    )


def _entry(reference: str, name: str, **details: Any) -> dict[str, Any]:
    return {"id": {"referenceId": reference}, "name": name, **details}
