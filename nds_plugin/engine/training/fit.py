"""The training loop."""

from pathlib import Path

import torch
from lightning import LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import EMAWeightAveraging, ModelCheckpoint
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor
from torch.utils.data import DataLoader

from nds_plugin.engine.models.card import Card
from nds_plugin.engine.models.files import Model, save_model
from nds_plugin.engine.training.loss import stress_loss
from nds_plugin.engine.training.optimiser import Muon
from nds_plugin.engine.training.samples import Sample, SimulatedCrops

BATCH_SIZE = 4
LEARNING_RATE = 5e-3
CHECKPOINT_STEPS = 250


class Fitting(LightningModule):
    def __init__(self, model: Model, seed: int) -> None:
        super().__init__()
        self.network = model.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.crops = SimulatedCrops(model.card, seed)

    def train_dataloader(self) -> DataLoader[Sample]:
        self.crops.first_step = self.global_step
        return DataLoader(self.crops, batch_size=BATCH_SIZE)

    def training_step(self, batch: Sample) -> Tensor:
        loss = stress_loss(self.network(batch.colour, batch.seen, batch.days), batch.stressed, batch.seen)
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        optimizer = Muon(self.network, LEARNING_RATE, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer,
            LEARNING_RATE,
            self.trainer.max_steps,
            pct_start=0.04,
            anneal_strategy="linear",
            cycle_momentum=False,
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def fit(out: Path, steps: int, seed: int) -> None:
    """Trains on simulated seasons. An interrupted run resumes from the checkpoint beside `out`."""
    seed_everything(seed, verbose=False)
    card = Card(out.stem, trained_on="simulated seasons only", command=f"nds train --steps {steps} --seed {seed}")
    model = Model.untrained(card)
    checkpoint = out.with_name(f"{out.stem}-{steps}-{seed}.ckpt")
    saver = ModelCheckpoint(
        out.parent, checkpoint.stem, every_n_train_steps=CHECKPOINT_STEPS, enable_version_counter=False
    )
    trainer = Trainer(
        max_steps=steps,
        devices=1,
        callbacks=[saver, EMAWeightAveraging(decay=1 - min(0.5, 20 / steps))],
        gradient_clip_val=1,
        logger=False,
        enable_model_summary=False,
    )
    torch.set_flush_denormal(True)  # weights that decay to almost nothing would slow a CPU many times over
    try:
        trainer.fit(Fitting(model, seed), ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True)
    finally:
        torch.set_flush_denormal(False)
    save_model(model, out)
    checkpoint.unlink(missing_ok=True)
