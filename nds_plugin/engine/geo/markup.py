"""Reading users' XML files, however their programs saved them."""

import codecs
import re
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder  # nosec B405 - builds the tree, and parses nothing
from xml.parsers import expat

from nds_plugin.engine.geo.archives import read_bytes
from nds_plugin.jobs.errors import NdsError

__all__ = ["Element", "decoded", "read_xml"]


def read_xml(path: Path) -> Element:
    """The file's root element. Tags lose their prefixes, which Google Earth does not always declare."""
    damaged = NdsError(f"{path.name} is damaged or cut short, and cannot be read as XML: export it again.")

    def refuse_entity(*_: object) -> None:
        raise damaged

    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: builder.start(tag.rpartition(":")[2], attributes)
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(decoded(read_bytes(path)).strip(), True)
    except expat.ExpatError as error:
        raise damaged from error
    return builder.close()


def decoded(data: bytes) -> str:
    """The text in `data`, which may be UTF-16, UTF-8, what its XML header declares, or Windows-1252."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    declared = re.findall(r"""encoding=["']([\w-]+)""", data[:100].decode("latin-1"))
    for encoding in ("utf-8-sig", *declared):
        with suppress(UnicodeError, LookupError):
            return data.decode(encoding)
    return data.decode("cp1252", "replace")
