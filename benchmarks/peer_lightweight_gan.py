"""Trains the PyPI package lightweight-gan for a time on the CPU, and writes samples.

usage: peer_lightweight_gan.py TRAIN OUT SECONDS COUNT SIDE

The package insists on CUDA, so its calls to the device are redirected. It gets batches of 10 without
accumulation and no pauses to save pictures, which gives it four times the steps of its defaults.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

BEGAN = time.monotonic()


def main(train: str, out: Path, seconds: float, count: int, side: int) -> None:
    import torch
    from torchvision.utils import save_image

    torch.Tensor.cuda = torch.nn.Module.cuda = lambda self, *_, **__: self
    with mock.patch("torch.cuda.is_available", return_value=True):
        from lightweight_gan import lightweight_gan as peer
    peer.torch = SimpleNamespace(**vars(torch) | {"device": lambda _: torch.device("cpu")})
    peer.Trainer.evaluate = peer.Trainer.save = lambda *_, **__: None
    trainer = peer.Trainer(
        base_dir=f"{out}-work", image_size=side, greyscale=True, batch_size=10, num_workers=0, use_aim=False
    )
    trainer.set_data_src(train)
    while time.monotonic() - BEGAN < seconds:
        trainer.train()
    out.mkdir()
    # Its averaged generator starts only after 20,000 steps, so the live one is its best.
    with torch.no_grad():
        for start in range(0, count, 10):
            for number, image in enumerate(trainer.GAN.G(torch.randn(10, trainer.latent_dim)).clamp(0, 1), start):
                save_image(image, out / f"{number}.png")
    print(trainer.steps)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]), *map(int, sys.argv[4:]))
