"""The options of an export."""

from nds_plugin.agronomy.displays import DISPLAYS, ISO_MAPS, ISO_VERSIONS
from nds_plugin.jobs.option import Form, Option

FORMAT = Option(
    name="format",
    label="Display or format",
    help="What will read the prescription.",
    form=Form.CHOICE,
    default="shapefile",
    choices=tuple(DISPLAYS),
)
ISO_MAP = Option(
    name="iso-map",
    label="ISOXML map",
    help="How ISOXML holds the map.",
    form=Form.CHOICE,
    default=ISO_MAPS[0],
    choices=ISO_MAPS,
    is_advanced=True,
)
ISO_VERSION = Option(
    name="iso-version",
    label="ISOXML version",
    help="Some terminals refuse version 4 of ISOXML.",
    form=Form.CHOICE,
    default=ISO_VERSIONS[0],
    choices=ISO_VERSIONS,
    is_advanced=True,
)
ZIP = Option(
    name="zip",
    label="As one zip",
    help="Write one zip, as farm portals want.",
    form=Form.SWITCH,
    default=False,
    is_advanced=True,
)
RATE_COLUMN = Option(
    name="rate-column",
    label="Rate column",
    help="The column that holds the rates, in another program's zones.",
    form=Form.TEXT,
    default="rate",
    is_advanced=True,
)
HIGH_DOSE = Option(
    name="high-dose",
    label="Allow an unusually high dose",
    help="Answers yes to that question alone.",
    form=Form.SWITCH,
    default=False,
    is_advanced=True,
)
YES = Option(
    name="yes",
    label="Export all the same",
    help="Answers yes to every question, such as on a high dose or on ground that has been treated already.",
    form=Form.SWITCH,
    default=False,
    is_advanced=True,
)
GROWER = Option(name="grower", label="Grower", help="The grower's name.", form=Form.TEXT, default="")
FARM = Option(name="farm", label="Farm", help="The farm's name.", form=Form.TEXT, default="")
FIELD_NAME = Option(
    name="field",
    label="Field",
    help="The field's name, which also names the files.",
    form=Form.TEXT,
    default="",
)
