"""Judging models: on labelled or simulated fields, beside the index baseline and the paper."""
