"""An LSTM over locomotion bins. The n-node model predicts the pose too; the baseline does not."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.behavior.simulation.observations import BASELINE_INPUTS, GROUPS, NEAR, layout

WIDTH = 64
_HEAD_WIDTH = 96
_MOST_DEVIATIONS = 8.0
QUANTILES = 32
TRAITS = 6  # of a step: each part's size, and its sign or side

Memory = tuple[Tensor, Tensor]


class Latent(NamedTuple):
    hidden: Tensor
    steering: Tensor


class Network(nn.Module):
    """The three parts of a step are drawn in turn, each knowing those before it, so they fit together."""

    mean: Tensor
    spread: Tensor
    group_of_input: Tensor
    is_read: Tensor  # which inputs reach the LSTM
    move_scale: Tensor
    pose_scale: Tensor
    pose_noise: Tensor  # a factor of the covariance of the pose's errors
    pose_range: Tensor
    within_bins: Tensor  # (parts, bins, QUANTILES): the real values in each bin
    step_means: Tensor  # (linear bins, angular bins, 2)
    traits: Tensor  # (parts, TRAITS, bins)
    lean: Tensor  # (NEAR + 1, TRAITS): a linear layer towards traits, which only `closed_loop` trains

    def __init__(self, counts: list[int], limbs: int, identities: int, is_baseline: bool = False) -> None:
        super().__init__()
        groups = [("motion", *GROUPS).index(group) for _, group, width in layout(limbs) for _ in range(width)]
        read = [
            not is_baseline or title in BASELINE_INPUTS for title, _, n in layout(limbs) for _ in range(n)
        ]
        self.limbs, self.is_baseline, self.predicts_pose = limbs, is_baseline, bool(limbs) and not is_baseline
        self.encode = nn.Linear(len(groups) + len(GROUPS) + 1, WIDTH)
        self.identities = nn.Embedding(2 * identities + 1, WIDTH, padding_idx=0)  # each, and its mirror image
        self.remember = nn.LSTM(WIDTH, WIDTH)
        self.combine = nn.Linear(2 * WIDTH, _HEAD_WIDTH)
        self.given = nn.ModuleList(nn.Embedding(count, _HEAD_WIDTH) for count in counts[:2])
        self.heads = nn.ModuleList(nn.Linear(_HEAD_WIDTH, count) for count in counts)
        self.pose = nn.Linear(_HEAD_WIDTH + 4 * limbs + 3, 2 * limbs) if limbs else nn.Identity()
        for embedding in (self.identities, *self.given):
            embedding.weight.data *= 0.1
        self.register_buffer("group_of_input", torch.tensor(groups), persistent=False)
        self.register_buffer("is_read", torch.tensor([*read, True]), persistent=False)
        sizes = {
            "mean": (len(groups),),
            "spread": (len(groups),),
            "move_scale": (3,),
            "pose_scale": (2 * limbs,),
            "pose_noise": (2 * limbs, 2 * limbs),
            "pose_range": (2, 2 * limbs),
            "within_bins": (3, max(counts), QUANTILES),
            "step_means": (*counts[:2], 2),
            "traits": (3, TRAITS, max(counts)),
            "lean": (NEAR + 1, TRAITS),
        }
        for name, size in sizes.items():
            self.register_buffer(name, torch.zeros(size))

    def standardized(self, inputs: Tensor) -> Tensor:
        """Unknown values become the mean, and a last column tells whether the last step is one of them."""
        values = (
            ((inputs - self.mean) / self.spread).nan_to_num_(0).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        )
        return torch.cat([values, inputs[..., :1].isnan()], -1)

    def forward(
        self, inputs: Tensor, identities: Tensor, shown: Tensor, memory: Memory | None = None
    ) -> tuple[Latent, Memory]:
        """Takes standardized (steps, animals, inputs), and for each animal which of GROUPS it may use."""
        mask = functional.pad(functional.pad(shown, (1, 0), value=1)[:, self.group_of_input], (0, 1), value=1)
        weight, width = self.encode.weight, inputs.shape[-1]
        constant = functional.linear(shown, weight[:, width:], self.encode.bias)
        constant = constant + self.identities(identities) * shown[:, -1:] * (not self.is_baseline)
        inputs = inputs * mask
        encoded = functional.silu(functional.linear(inputs, weight[:, :width] * self.is_read) + constant)
        remembered, memory = self.remember(encoded, memory)
        assert memory
        hidden = self.combine(torch.cat([encoded, remembered], -1))
        return Latent(hidden, inputs[..., :NEAR] @ self.lean[:-1] + self.lean[-1]), memory

    def logits(self, latent: Latent, earlier: list[Tensor]) -> Tensor:
        """Of the part that follows the bins `earlier`."""
        hidden = latent.hidden
        for given, bins in zip(self.given, earlier, strict=False):
            hidden = hidden + given(bins)
        logits: Tensor = self.heads[len(earlier)](functional.relu(hidden))
        return logits + latent.steering @ self.traits[len(earlier), :, : logits.shape[-1]]

    def negative_log_likelihood(self, latent: Latent, bins: Tensor) -> Tensor:
        """The negative log likelihood of each step's three bins, in nats."""
        parts = list(bins.unbind(-1))
        logs = [
            self.logits(latent, parts[:n]).log_softmax(-1).gather(-1, bins[..., n, None]) for n in range(3)
        ]
        return -torch.cat(logs, -1).sum(-1)

    def draw(self, latent: Latent) -> tuple[Tensor, Tensor]:
        """Real values from within drawn bins, and by how much their traits exceed those expected."""
        parts: list[Tensor] = []
        excess = torch.zeros_like(latent.steering)
        for traits, uniform in zip(self.traits, torch.rand(3, len(excess), 1), strict=True):
            probabilities = self.logits(latent, parts).softmax(-1)
            parts.append((probabilities.cumsum(-1)[:, :-1] < uniform).sum(-1))
            excess += traits.T[parts[-1]] - probabilities @ traits.T[: probabilities.shape[-1]]
        bins = torch.stack(parts, -1)
        return self.within_bins[torch.arange(3), bins, torch.randint(QUANTILES, bins.shape)], excess

    def expected_step(self, latent: Latent) -> Tensor:
        linear = self.logits(latent, []).softmax(-1)
        step = torch.zeros(*linear.shape[:-1], 2)
        for index, means in enumerate(self.step_means):
            step += linear[..., index, None] * (
                self.logits(latent, [torch.tensor(index)]).softmax(-1) @ means
            )
        return step

    def reshaping(self, latent: Latent, inputs: Tensor, motion: Tensor) -> Tensor:
        """The expected change of pose, in `pose_scale`, during a step forwards, sideways and round."""
        own = inputs[..., -1 - 6 * self.limbs : -1 - 2 * self.limbs]
        motion = (motion / self.move_scale).clamp(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        change: Tensor = self.pose(torch.cat([functional.relu(latent.hidden), own, motion], -1))
        return change
