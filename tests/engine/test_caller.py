"""A program that uses the models finds its own settings as it left them."""

import logging
import subprocess
import sys

import numpy as np
import torch

from nds_plugin.engine.doctor import examine
from nds_plugin.engine.models.files import load_model
from nds_plugin.engine.teaching.tuning import fit_correction
from nds_plugin.lab.training.recipes import Recipe
from nds_plugin.lab.training.train import Training, train
from tests.drawn import FROZEN_MODEL

IMPORT_EVERYTHING = """
import importlib, logging, os, pkgutil, warnings
import lightning, rasterio, scipy.ndimage, segmentation_models_pytorch, torch, torchmetrics  # their doings are theirs
import nds_plugin.engine.pipeline

def settings():
    return (dict(os.environ), list(warnings.filters), logging.root.level, torch.get_num_threads(),
            torch.is_grad_enabled(), torch.get_default_dtype(), torch.get_rng_state().tolist())

before = settings()
for name in ("engine.models", "engine.inference", "engine.teaching", "lab"):
    package = importlib.import_module(f"nds_plugin.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
assert settings() == before
"""


def test_importing_the_models_and_the_lab_changes_no_setting():
    subprocess.run([sys.executable, "-c", IMPORT_EVERYTHING], check=True)


def test_loading_checking_teaching_and_training_leave_random_states_and_logging_alone(tmp_path):
    def settings():
        _, numpy_state, *_ = np.random.get_state()
        return torch.get_rng_state().tolist(), numpy_state.tolist(), logging.getLogger("lightning.pytorch").level

    before = settings()
    load_model(FROZEN_MODEL)
    examine()
    fit_correction([], torch.ones(4, 60))
    train(Training(tmp_path / "model.safetensors", Recipe(steps=2, crop_px=64), seed=5), print)
    assert settings() == before
