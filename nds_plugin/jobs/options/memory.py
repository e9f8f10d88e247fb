"""The options that make a field forget."""

from nds_plugin.jobs.option import Form, Option

FORGET_NO_SPRAY = "no-spray"
FORGET_DIRECTION = "direction"
FORGET_REFERENCE = "reference"
FORGET_PLANTING = "planting"

FORGET = Option(
    name="forget",
    label="Forget",
    help=(
        "Makes the field forget its no-spray areas, its AB line and heading, its N-rich strip or its varieties,"
        " before it takes any that are given."
    ),
    form=Form.CHOICES,
    default=(),
    choices=(FORGET_NO_SPRAY, FORGET_DIRECTION, FORGET_REFERENCE, FORGET_PLANTING),
    is_advanced=True,
)
REMOVE = Option(
    name="remove",
    label="Remove marks",
    help="Removes the marks that the notes touch, instead of adding any.",
    form=Form.SWITCH,
    default=False,
)
