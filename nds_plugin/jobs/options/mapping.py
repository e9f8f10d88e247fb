"""The options of Detect and Predict."""

from nds_plugin.jobs.option import Form, Option

AHEAD = Option(
    name="ahead",
    label="Flights ahead",
    help="How many flights ahead to forecast.",
    form=Form.WHOLE_NUMBER,
    default=1,
    minimum=1,
    maximum=2,
)
SPRAY_ON = Option(
    name="spray-on",
    label="Spray date",
    help="The day to forecast for, such as 2026-07-24, in place of a number of flights.",
    form=Form.TEXT,
)
FIELD_FOLDER = Option(
    name="field",
    label="Field folder",
    help="A folder that remembers this field's boundary, marks and prescriptions. It is made on first use.",
    form=Form.FOLDER,
)
REFERENCE = Option(
    name="reference",
    label="N-rich strip",
    help="Polygons of crop that has had ample nitrogen, to measure the rest against. The field remembers them.",
    form=Form.FILE,
)
PLANTING = Option(
    name="planting",
    label="Planter log",
    help=(
        "Points, swaths or a CSV table that name each variety, so that each is judged against itself."
        " The field remembers them."
    ),
    form=Form.FILE,
)
MODEL = Option(
    name="model",
    label="Model",
    help="A model file to use instead of the shipped one.",
    form=Form.FILE,
    is_advanced=True,
)
DEVICE = Option(
    name="device",
    label="Device",
    help="What runs the model.",
    form=Form.CHOICE,
    default="auto",
    choices=("auto", "cpu", "cuda"),
    is_advanced=True,
)
