"""The training loop, which Lightning runs: checkpoints, mixed precision and every GPU."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EMAWeightAveraging, ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau
from torch.utils.data import DataLoader, Dataset

from nds_plugin.engine.models.files import Model
from nds_plugin.lab.training.crops import FieldCrops
from nds_plugin.lab.training.ensemble import Ensemble
from nds_plugin.lab.training.loss import paper_loss, stress_loss
from nds_plugin.lab.training.optimiser import Muon, without_denormals
from nds_plugin.lab.training.recipes import Recipe
from nds_plugin.lab.training.samples import Sample
from nds_plugin.lab.training.seasons import SeasonPool, SimulatedSeasons

CHECKPOINT_STEPS = 250
PAPER_EPOCHS = 200
PAPER_PATIENCE_EPOCHS = 10


@dataclass(frozen=True)
class Hardware:
    """What to train on."""

    devices: int | None = None  # every GPU, or else the CPU
    precision: str | None = None  # mixed on a GPU


class Fitting(LightningModule):
    """A model with its recipe and stored fields. With no `learning` fields, it learns from simulated seasons.

    An `ensemble` labels those seasons in the simulator's place.
    """

    def __init__(
        self,
        model: Model,
        recipe: Recipe,
        *,
        seed: int,
        learning: Sequence[Path],
        validating: Sequence[Path],
        ensemble: Ensemble | None = None,
    ) -> None:
        super().__init__()
        self.network = model.network.train().to(memory_format=torch.channels_last)
        self.card = model.card
        self.recipe = recipe
        self.seed = seed
        self.learning = learning
        self.validating = validating
        self.ensemble = ensemble
        self.pool = None if learning else SeasonPool(recipe.batch, recipe.crop_px, seed)
        self.loss = paper_loss if recipe.paper else stress_loss
        for name, module in self.network.named_modules():
            if name.endswith(".encoder") and recipe.frozen and recipe.pretrained:
                module.requires_grad_(False).eval()
            elif isinstance(module, nn.BatchNorm2d) and module.num_batches_tracked and not recipe.paper:
                # A few crops' own statistics would hide how pale a whole crop is, so a trained network keeps its own.
                module.eval()

    def train_dataloader(self) -> DataLoader[Sample]:
        """Batches of stored fields to learn from, or else simulated seasons, one for each step."""
        if self.learning:
            crops = FieldCrops(self.learning, self.card, self.recipe, validating=False)
            return self._loader(crops, self.recipe.batch, shuffle=True)
        seasons = SimulatedSeasons(self.card, seed=self.seed, first_step=self.global_step, rank=self.global_rank)
        return self._loader(seasons, batch=None)

    def val_dataloader(self) -> DataLoader[Sample]:
        """Batches of the validation fields."""
        return self._loader(FieldCrops(self.validating, self.card, self.recipe, validating=True), self.recipe.batch)

    def training_step(self, batch: Sample) -> Tensor:
        """The loss of one batch."""
        if self.ensemble:
            batch = self.ensemble.labelled(batch)
        loss = self._loss_of(self.pool.exchange(batch) if self.pool else batch)
        self.log("loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Sample) -> None:
        """Logs the loss that the best weights are chosen by."""
        self.log("validation", self._loss_of(batch), prog_bar=True, sync_dist=True, batch_size=len(batch.days))

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        """The paper's Adam, slowed on a plateau; or, for the default network, Muon on one cycle."""
        learning_rate = self.recipe.learning_rate
        if self.recipe.paper:
            adam = torch.optim.Adam(self.network.parameters(), learning_rate, fused=True)
            plateau = ReduceLROnPlateau(adam, factor=0.1, patience=PAPER_PATIENCE_EPOCHS)
            watched = "validation" if self.validating else "loss"
            return {"optimizer": adam, "lr_scheduler": {"scheduler": plateau, "monitor": watched, "strict": False}}
        muon = Muon(self.network, learning_rate, weight_decay=0.05)
        steps = int(self.trainer.estimated_stepping_batches)
        cycle = OneCycleLR(muon, learning_rate, steps, pct_start=0.04, anneal_strategy="linear", cycle_momentum=False)
        return {"optimizer": muon, "lr_scheduler": {"scheduler": cycle, "interval": "step"}}

    def _loss_of(self, batch: Sample) -> Tensor:
        return self.loss(self.network(batch.colour, batch.valid, batch.days), batch.stress, batch.weight)

    def _loader(self, samples: Dataset[Sample], batch: int | None, *, shuffle: bool = False) -> DataLoader[Sample]:
        on_gpu = self.device.type == "cuda"  # a CPU has no cores to spare for drawing crops
        workers = min(8, (os.process_cpu_count() or 1) // self.trainer.num_devices) if on_gpu else 0
        return DataLoader(samples, batch, shuffle=shuffle, num_workers=workers, pin_memory=on_gpu)


def fit(fitting: Fitting, folder: Path, hardware: Hardware, *, show_progress: bool) -> bool:
    """Trains in place, resuming from `folder`. True in the one process, of a GPU each, that should save the result."""
    steps = fitting.recipe.steps
    is_ours = fitting.recipe.paper is None
    every = None if fitting.learning else CHECKPOINT_STEPS  # or else every epoch
    latest = ModelCheckpoint(folder, "latest", every_n_train_steps=every, enable_version_counter=False)
    best = ModelCheckpoint(folder, "best", monitor="validation", enable_version_counter=False)
    callbacks: list[Callback] = [latest]
    if fitting.validating:
        callbacks.append(best)
    if show_progress:
        callbacks.append(TQDMProgressBar())  # the default one counts an endless stream's epochs as "0/-2"
    if is_ours and steps:
        callbacks.append(EMAWeightAveraging(decay=1 - min(0.5, 20 / steps)))
    with without_denormals(), _without_advice():
        trainer = Trainer(
            max_steps=steps or -1,
            max_epochs=None if steps else PAPER_EPOCHS,
            devices=hardware.devices or "auto",
            precision=hardware.precision or _fastest_precision(),  # type: ignore[arg-type]
            benchmark=True,  # every batch has one shape
            callbacks=callbacks,
            gradient_clip_val=1 if is_ours else None,
            limit_val_batches=1.0 if fitting.validating else 0,
            num_sanity_val_steps=0,
            logger=False,
            enable_model_summary=False,
            enable_progress_bar=show_progress,
        )
        resume = folder / "latest.ckpt"
        trainer.fit(fitting, ckpt_path=resume if resume.exists() else None, weights_only=True)
    if best.best_model_path and trainer.is_global_zero:
        fitting.load_state_dict(torch.load(best.best_model_path, "cpu", weights_only=True)["state_dict"])
    fitting.eval()
    return trainer.is_global_zero


@contextmanager
def _without_advice() -> Iterator[None]:
    """Lightning advises on loaders and modes that were chosen on purpose."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        logger.setLevel(level)


def _fastest_precision() -> str:
    if not torch.cuda.is_available():
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
