"""Pictures of trials, a row each: the flight, then every method's map, with the label outlined in white."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from nds_plugin.engine.imagery.pictures import fitted, true_colour
from nds_plugin.engine.preview import painted
from nds_plugin.lab.evaluation.trials import Trial
from nds_plugin.records.staging import staged

CELL_PX = 400
CAPTION_PX = 18
MOST_ROWS = 60
_CANOPY = np.array([0.6, 1, 0.6])[:, None, None]  # relative colour is grey on average


class Sheet:
    """A PNG file of trials. With no path it draws nothing."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.rows: list[dict[str, Image.Image]] = []

    def add(self, trial: Trial) -> None:
        """Draws a row for the trial, unless the sheet is full."""
        if not self.path or len(self.rows) == MOST_ROWS:
            return
        height, width = fitted(trial.stressed.shape, CELL_PX)
        size = (width, height)
        flight = true_colour(np.exp(trial.colour) * _CANOPY).resize(size)
        stressed = np.asarray(Image.fromarray(trial.stressed).resize(size))
        outline = Image.fromarray(ndimage.binary_dilation(stressed) & ~stressed)
        cells = {f"{trial.field}, {trial.task}": flight.copy()}
        for method, answer in trial.answers.items():
            probability = Image.fromarray(np.nan_to_num(answer).astype(np.float32)).resize(size)
            cells[method] = painted(flight, np.asarray(probability))
        for cell in cells.values():
            cell.paste("white", mask=outline)
        self.rows.append(cells)

    def save(self) -> None:
        """Writes the file."""
        if not self.path:
            return
        sheet = Image.new("RGB", (CELL_PX * max(map(len, self.rows)), (CELL_PX + CAPTION_PX) * len(self.rows)))
        for row, cells in enumerate(self.rows):
            for column, (caption, cell) in enumerate(cells.items()):
                left = column * CELL_PX
                top = row * (CELL_PX + CAPTION_PX)
                ImageDraw.Draw(sheet).text((left + 4, top + 3), caption)
                sheet.paste(cell, (left, top + CAPTION_PX), cell)
        with staged(self.path.parent) as staging:
            sheet.save(staging / self.path.name, "PNG")
