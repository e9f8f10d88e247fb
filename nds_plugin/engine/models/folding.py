"""A copy of a network that gives the same answers with less work, and can no longer be trained or saved."""

from copy import deepcopy
from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from nds_plugin.engine.models.files import Model
lazy from nds_plugin.engine.models.shortcuts import take_shortcuts  # timm takes seconds to import


def folded(model: Model) -> nn.Module:
    """A copy of the model's network for mapping, on the CPU, with its batch norms folded away."""
    network = deepcopy(model.network).cpu().eval().requires_grad_(False)
    for module in list(network.modules()):
        _fold_norms(module)
    if model.card.paper:
        take_shortcuts(network, model.card.paper)
    return network.to(memory_format=torch.channels_last)


def _fold_norms(module: nn.Module) -> None:
    """Each batch norm goes into the convolution before it. timm's hold their activation too, which stays."""
    for (name, convolution), (norm_name, norm) in pairwise(list(module.named_children())):
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(module, name, fuse_conv_bn_eval(convolution, norm))
            setattr(module, norm_name, getattr(norm, "act", nn.Identity()))
