"""Logistic regression on fixed features, with every class weighted alike."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class LinearModel(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, classes)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def fit(self, features: np.ndarray, labels: np.ndarray, penalty: float = 0.01) -> None:
        x, y = self._tensor(features), torch.as_tensor(labels, device=self.mean.device)
        spread = x.std(0, correction=0)
        self.mean, self.scale = x.mean(0), 1 / (spread + 0.5 * spread.mean() + 1e-6)
        x = (x - self.mean) * self.scale
        balance = 1 / y.bincount(minlength=self.linear.out_features).clamp(min=1)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)
        optimiser = torch.optim.LBFGS(self.parameters(), max_iter=60, history_size=10, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            value = F.cross_entropy(self.linear(x), y, balance) + penalty / 2 * self.linear.weight.square().sum()
            value.backward()
            return value.detach()

        optimiser.step(loss)

    @torch.no_grad()
    def chances(self, features: np.ndarray) -> np.ndarray:
        return self.linear((self._tensor(features) - self.mean) * self.scale).softmax(1).cpu().numpy()

    def _tensor(self, features: np.ndarray) -> Tensor:
        return torch.as_tensor(features, dtype=torch.float32, device=self.mean.device)
