"""From source rasters to small, comparable flights on one metric grid."""
