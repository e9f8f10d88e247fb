"""The options that shape zones."""

from nds_plugin.agronomy.machines import KINDS, SPRAYER
from nds_plugin.jobs.option import Form, Option

USUAL_SETBACK_M = 10

THRESHOLD = Option(
    name="threshold",
    label="Threshold",
    help="Ground counts as stressed from this probability up.",
    default=0.5,
    minimum=0.05,
    maximum=0.95,
    is_advanced=True,
)
MACHINE = Option(
    name="machine",
    label="Machine",
    help="A boom sprayer, a spinner spreader or a spray drone. Only a sprayer has sections.",
    form=Form.CHOICE,
    default=SPRAYER,
    choices=tuple(KINDS),
)
BOOM = Option(
    name="boom",
    label="Boom or swath width",
    help="Working width of the machine: the distance from one pass to the next.",
    minimum=1,
    maximum=60,
    unit="m",
    unset="The usual for the machine",
)
SECTION = Option(
    name="section",
    label="Section width",
    help="Width that a sprayer switches on and off as one.",
    minimum=0.5,
    maximum=60,
    unit="m",
    unset="The usual for the machine",
)
SPEED = Option(
    name="speed",
    label="Speed",
    help="Working speed. No zone is shorter than the machine travels while it changes rate.",
    minimum=2,
    maximum=75,
    unit="km/h",
    unset="The usual for the machine",
    is_advanced=True,
)
RESPONSE = Option(
    name="response",
    label="Response time",
    help="How long the machine takes to reach a new rate.",
    minimum=0.2,
    maximum=10,
    unit="s",
    unset="The usual for the machine",
    is_advanced=True,
)
HEADING = Option(
    name="heading",
    label="Heading",
    help="Driving direction, clockwise from true north. The field remembers it.",
    maximum=360,
    unit="°",
    unset="Along the long edge",
)
AB_LINE = Option(
    name="ab-line",
    label="AB line",
    help="The guidance line, whose position and direction the passes follow. The field remembers it.",
    form=Form.LINE,
)
CLASSES = Option(
    name="classes",
    label="Rate classes",
    help="1 is spot treatment, on or off; 2 to 7 grade stress by how short the crop is.",
    form=Form.WHOLE_NUMBER,
    minimum=1,
    maximum=7,
    unset="One for each rate",
    is_advanced=True,
)
WHOLE_BOOM = Option(
    name="whole-boom",
    opposite="by-section",
    label="Whole boom",
    help="Zones as wide as the boom. Two rates or more need them: most machines meter one rate across it.",
    form=Form.SWITCH,
    unset="With two rates or more",
    is_advanced=True,
)
MIN_AREA = Option(
    name="min-area",
    label="Smallest zone",
    help="Smaller zones join the ground around them.",
    default=0.02,
    maximum=10,
    unit="ha",
    is_advanced=True,
)
MARGIN = Option(
    name="margin",
    label="Margin",
    help="Also treat this far round stress.",
    default=0,
    maximum=50,
    unit="m",
    is_advanced=True,
)
NO_SPRAY = Option(
    name="no-spray",
    label="No-spray areas",
    help="Waterways, wells and the like, as points, lines or polygons. They add to those that the field remembers.",
    form=Form.SHAPES,
    default=(),
)
SETBACK = Option(
    name="setback",
    label="Setback",
    help="How far to keep clear of no-spray areas. The field remembers it.",
    maximum=500,
    unit="m",
    unset="The field's, or 10 m",
    is_advanced=True,
)
CHECK_STRIPS = Option(
    name="check-strips",
    label="Check strips",
    help="Untreated strips through the stress, to see what treating gains. The field remembers them.",
    form=Form.WHOLE_NUMBER,
    maximum=10,
    unset="The field's, or none",
    is_advanced=True,
)
