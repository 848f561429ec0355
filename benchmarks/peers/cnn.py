"""A small convolutional network, trained on the very kinds of damage that it is tested on."""

import cv2
import numpy as np

from benchmarks import cases
from benchmarks.peers.moments import normalised

_SIDE = 32
_REACH = 2.2  # root mean square radii, which hold nearly all of a shape
_POSES = 40  # of each shape with each kind of damage
_STEPS = 150  # for each shape
_BATCH = 64
_SEED = 1000  # none of the tests' seeds


class Cnn:
    def __init__(self, shapes: dict[str, np.ndarray], scales: tuple[float, float]) -> None:
        import torch
        from torch import nn

        torch.set_num_threads(1)
        torch.manual_seed(_SEED)
        self.torch, self.labels = torch, list(shapes)
        layers = []
        for before, after in ((1, 16), (16, 32), (32, 64)):
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(after), nn.ReLU()]
        head = [nn.Flatten(), nn.Linear(64 * 4 * 4, 128), nn.BatchNorm1d(128), nn.ReLU(), nn.Linear(128, len(shapes))]
        self.network = nn.Sequential(*layers, *head).to(memory_format=torch.channels_last)
        self._train(shapes)
        self.network.eval()

    def recognize(self, mask: np.ndarray) -> str:
        with self.torch.inference_mode():
            return self.labels[
                self.network(self.torch.from_numpy(normalised(mask, _SIDE, _REACH))[None, None]).argmax()
            ]

    def _train(self, shapes: dict[str, np.ndarray]) -> None:
        torch, rng, steps = self.torch, np.random.default_rng(_SEED), _STEPS * len(shapes)
        pool = cases.singles(shapes, _POSES * len(shapes), _SEED)
        pictures = [normalised(mask, _SIDE, _REACH) for mask, _, _ in pool]
        targets = torch.tensor([self.labels.index(label) for _, label, _ in pool])
        optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
        for chosen in rng.integers(len(pool), size=(steps, _BATCH)):
            batch = torch.from_numpy(np.array([_jittered(pictures[n], rng) for n in chosen]))[:, None]
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(self.network(batch), targets[chosen], label_smoothing=0.1).backward()
            optimiser.step()
            schedule.step()


def _jittered(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D(((_SIDE - 1) / 2,) * 2, rng.uniform(0, 360), rng.uniform(0.9, 1.1))
    matrix[:, 2] += rng.uniform(-1, 1, 2)
    return cv2.warpAffine(picture, matrix, picture.shape)
