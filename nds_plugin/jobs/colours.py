"""The colours of a probability map, the same in QGIS and in previews."""

# Red, green, blue, opacity. Purple to yellow grows steadily lighter, so it reads without colour vision and on green.
PROBABILITY_RAMP = {
    0.2: (84, 2, 163, 0),
    0.35: (139, 10, 165, 150),
    0.5: (204, 71, 120, 215),
    0.75: (248, 149, 64, 235),
    1.0: (240, 249, 33, 245),
}
