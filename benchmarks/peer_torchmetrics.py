"""FID and KID by torchmetrics, on one of our feature networks. Each image passes the network once, for both.

usage: peer_torchmetrics.py REAL SYNTHETIC NETWORK
"""

import sys

import torch
from torch.utils.data import DataLoader
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance
from torchvision import datasets, transforms

from flawsmith.metrics.features import INPUT_SIDES
from flawsmith.pretrained import pretrained_network


@torch.no_grad()
def main(real: str, synthetic: str, name: str) -> None:
    network, given = pretrained_network(name), torch.nn.Identity()
    given.num_features = network.num_features
    metrics = FrechetInceptionDistance(given), KernelInceptionDistance(given, subset_size=50)
    steps = [transforms.Resize([INPUT_SIDES[name]] * 2), transforms.ToTensor(), transforms.Normalize(0.45, 0.225)]
    for folder in (real, synthetic):
        for images, _ in DataLoader(datasets.ImageFolder(folder, transforms.Compose(steps)), 16):
            features = network(images)
            for metric in metrics:
                metric.update(features, real=folder == real)
    print([metric.compute() for metric in metrics])


if __name__ == "__main__":
    main(*sys.argv[1:])
