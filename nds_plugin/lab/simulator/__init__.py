"""Seasons of invented fields: layout, then stress, then the crop as it grows, then a camera."""
