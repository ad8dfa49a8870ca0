"""How weights follow their gradients: Muon where a normalisation follows, AdamW elsewhere, and a running average."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

WARM_UP = 0.02  # of the run; the rate then falls in a line to zero
WEIGHT_DECAY, LARGEST_GRADIENT, BETAS = 0.1, 10.0, (0.9, 0.99)
MEMORY = 300  # steps that the average spans, once there have been many more


class Optimiser:
    def __init__(self, module: nn.Module, rate: float) -> None:
        self.module, self.rate, self.average = module, rate, copy.deepcopy(module).eval().requires_grad_(False)
        hidden = [layer.get_parameter("weight") for layer in module.modules() if _is_hidden(layer)]
        self._matrices = {weight: _as_matrix(weight.data) for weight in hidden}  # views, as Muon takes no other shape
        others = [parameter for parameter in module.parameters() if parameter not in self._matrices]
        self._parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(others, betas=BETAS, weight_decay=0, fused=True)]
        if matrices := list(self._matrices.values()):
            self._parts.insert(0, torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"))
        pairs = zip(self.average.state_dict().values(), module.state_dict().values(), strict=True)
        self._averaged = [(mean, value) for mean, value in pairs if value.is_floating_point()]

    def step(self, loss: Tensor, step: int, progress: float) -> bool:
        """False, with nothing changed, if the gradient is not finite."""
        self.module.zero_grad()
        loss.backward()
        if not nn.utils.clip_grad_norm_(self.module.parameters(), LARGEST_GRADIENT).isfinite():
            return False
        for weight, matrix in self._matrices.items():
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = self.rate * min(0.05 + progress / WARM_UP, 1 - progress)
            part.step()
        for mean, value in self._averaged:
            mean.lerp_(value, max(10 / (10 + step), 1 / MEMORY))
        return True

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in (self.module, self.average, *self._parts)]

    def restore(self, state: list[dict[str, Any]]) -> None:
        for part, stored in zip((self.module, self.average, *self._parts), state, strict=True):
            part.load_state_dict(stored)


def _is_hidden(layer: nn.Module) -> bool:
    """A weight that mixes channels and has no bias, and so has a normalisation after it."""
    weight = getattr(layer, "weight", None)
    return isinstance(weight, Tensor) and weight.ndim > 1 and weight.shape[1] > 1 and layer.bias is None


def _as_matrix(weight: Tensor) -> Tensor:
    """A row for each output channel. The trainer keeps weights channels-last."""
    return weight.movedim(1, -1).view(len(weight), -1)
