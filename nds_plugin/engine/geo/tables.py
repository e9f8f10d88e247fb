"""A table as rows of text, however a spreadsheet or a display saved it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from nds_plugin.engine.geo.archives import read_bytes
from nds_plugin.engine.geo.markup import decoded
from nds_plugin.engine.geo.vector_files import vector_address
from nds_plugin.jobs.errors import NdsError

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xlsm", ".ods")
type Rows = Iterator[list[str]]


def is_table(path: Path) -> bool:
    """Whether `path` is a plain table. One with a .prj beside it is a layer, as QGIS saves one."""
    if path.suffix.lower() in (".xls", ".numbers"):
        raise NdsError(f"{path.name} is in a form that cannot be read: save it as XLSX or CSV.")
    return path.suffix.lower() in SUFFIXES and not path.with_suffix(".prj").exists()


def tables_in(path: Path) -> Iterator[Rows]:
    """Each sheet of a workbook, or a text file as each delimiter would part it. Take the one with your headings."""
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return _workbook_tables(path)
    text = decoded(read_bytes(path))
    return (_text_rows(text, delimiter, path.name) for delimiter in ",;\t|")


def _text_rows(text: str, delimiter: str, name: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    swallowed_row = re.compile(rf"[\r\n](?:\d+(?:[{delimiter}].*){{2}}|.*\d[.,]\d{{5}}.*[{delimiter}].*\d[.,]\d{{5}})")
    line = 0
    try:
        for cells in reader:
            spans_lines = reader.line_num > line + 1
            line = reader.line_num
            if spans_lines and (cell := next(filter(swallowed_row.search, cells), None)) and len(cells) > 1:
                raise NdsError(f"A quote before '{cell[:20]}' in {name} swallows the rows below it: close it.")
            yield cells
    except csv.Error as error:
        raise NdsError(f"{name} cannot be read as a table: save it again as CSV or XLSX.") from error


def _workbook_tables(path: Path) -> Iterator[Rows]:
    try:
        for name, _ in pyogrio.list_layers(vector_address(path)):
            *_, columns = pyogrio.raw.read(vector_address(path), layer=name, HEADERS="DISABLE", FIELD_TYPES="STRING")
            yield ([cell or "" for cell in row] for row in zip(*columns, strict=True))
    except (DataSourceError, DataLayerError) as error:
        raise NdsError(f"{path.name} cannot be read as a spreadsheet: save it again as XLSX or CSV.") from error
