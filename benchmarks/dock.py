"""Times the dock in the QGIS desktop: until it answers, until the map is drawn, and each side's processor time.

python3 build.py run python benchmarks/dock.py FOLDER [INPUT...]   FOLDER keeps the inputs.
A step that is repeated is given by its median.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from inputs import flights

sys.path.append(str(Path(__file__).parents[1]))
from tests.plugin.desktop import take_tour

INPUTS = ("small", "65 ha", "10 cm", "10 cm, overviews")


def main(inputs, names):
    """Prints a row for each input and step."""
    print(f"{'Seconds':<32}{'answer':>8}{'drawn':>8}{'QGIS':>8}{'engine':>8}")
    for name in names:
        with TemporaryDirectory() as folder:
            faults, _ = take_tour(Path(folder), "tests.plugin.tour.timing", flights=flights(inputs, name))
            if any(faults.values()):
                sys.exit("\n".join(filter(None, faults.values())))
            for step, tries in json.loads(Path(folder, "seconds.json").read_text()).items():
                figures = "".join(f"{seconds:8.2f}" for seconds in np.median(tries, axis=0))
                print(f"{f'{name}: {step}':<32}{figures}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:] or INPUTS)
