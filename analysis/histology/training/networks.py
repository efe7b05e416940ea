"""The nucleus network and its loss. Only training imports this; analysis runs the exported copy."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.histology.model import OFFSET_UNIT_PX, TYPES
from analysis.learn.blocks import BasicBlock, convolution, upsample

_IMAGENET_MEAN, _IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


class NucleusNetwork(nn.Module):
    """The first five blocks of ResNet-18 under a light decoder. `model.Maps` describes the outputs."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(_IMAGENET_MEAN).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("spread", torch.tensor(_IMAGENET_SPREAD).view(1, 3, 1, 1), persistent=False)
        # The wide stem stays fixed, as its gradient is the dearest; the narrow one learns fine detail.
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False).requires_grad_(False)
        self.bn1 = nn.BatchNorm2d(64).requires_grad_(False)
        self.detail = convolution(3, 32, 4, 2)
        self.layer1 = nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64))
        self.layer2 = nn.Sequential(BasicBlock(64, 128), BasicBlock(128, 128))
        self.layer3 = nn.Sequential(BasicBlock(128, 256))
        self.from16, self.from8 = convolution(256, 96, 1), convolution(128, 96, 1)
        self.from4 = convolution(64, 64, 1)
        self.merge8, self.merge4 = convolution(96, 64), convolution(64, 64)
        self.to2 = convolution(64, 32, 1)
        self.merge2 = nn.Sequential(convolution(32, 32), convolution(32, 32))
        self.shape_head = nn.Conv2d(32, 4 * 4, 1)
        self.type_context = convolution(256, 64, 1)
        self.embed = convolution(64 + 64, 32, 1)
        self.type_head = nn.Conv2d(32, len(TYPES), 1)
        with torch.no_grad():
            assert self.shape_head.bias is not None
            self.shape_head.bias[:8] = torch.tensor([-1.5] * 4 + [-3.0] * 4)  # most pixels are background

    def forward(self, rgb: Tensor) -> tuple[Tensor, ...]:
        image = (rgb - self.mean) / self.spread
        stem = functional.max_pool2d(self.bn1(self.conv1(image)).relu_(), 3, 2, 1)
        down4 = self.layer1(stem)
        down8 = self.layer2(down4)
        down16 = self.layer3(down8)
        up8 = self.merge8(self.from8(down8) + upsample(self.from16(down16)))
        up4 = self.merge4(self.from4(down4) + upsample(up8))
        up2 = self.merge2(self.detail(image) + upsample(self.to2(up4)))
        shape = functional.pixel_shuffle(self.shape_head(up2), 2)
        context = upsample(up8 + upsample(self.type_context(down16)))
        embedding = self.embed(torch.cat([up4, context], 1))
        return shape, self.type_head(embedding), embedding, up4, down4, down8, down16


def loss_of(network: NucleusNetwork, batch: dict[str, Tensor]) -> Tensor:
    """`batch` stacks the arrays of `crops.Crop`."""
    shape, types, *_ = network(batch["rgb"].permute(0, 3, 1, 2).float())
    inside, centre, offset = shape[:, 0], shape[:, 1], shape[:, 2:]
    outlined, share = batch["outline_weight"], batch["share"]
    cross_entropy = functional.binary_cross_entropy_with_logits

    covered, truth = inside.sigmoid() * outlined, batch["inside"] * outlined
    dice = 1 - (2 * (covered * batch["inside"]).sum() + 1) / (covered.sum() + truth.sum() + 1)
    inside_loss = cross_entropy(inside, batch["inside"], outlined) + dice
    centre_loss = cross_entropy(centre, batch["centre"], batch["centre_weight"])
    miss = functional.smooth_l1_loss(offset, batch["offset"] / OFFSET_UNIT_PX, reduction="none", beta=0.1)
    offset_loss = (miss.sum(1) * share * outlined).sum() / ((share * outlined).sum() + 10)
    types = functional.interpolate(types, scale_factor=2.0, mode="bilinear")
    labels, weight = batch["type"][:, ::2, ::2], share[:, ::2, ::2]
    wrong = functional.cross_entropy(types, labels, reduction="none", ignore_index=-1, label_smoothing=0.03)
    type_loss = (wrong * weight).sum() / ((weight * (labels >= 0)).sum() + 10)
    return torch.stack([inside_loss, 8 * centre_loss, offset_loss, 0.6 * type_loss]).sum()
