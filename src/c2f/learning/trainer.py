"""The optimisation loop. It can be killed at any time, and each step depends on the seed and its number alone."""

import pickle
from pathlib import Path

import torch
from tqdm import tqdm

from c2f.errors import C2FError
from c2f.files import replacing
from c2f.learning.budget import Clock
from c2f.learning.dataset import Samples
from c2f.learning.lessons import Lesson, on_device
from c2f.learning.muon import Muon

RATE, HEAD_RATE, DECAY = 0.01, 0.006, 0.05
WARM_UP = 50  # Steps.
SAVE_SECONDS = 20.0


def check_device(device: str) -> None:
    """Raise unless torch can train there."""
    if device == "cuda" and not torch.cuda.is_available():
        raise C2FError("torch finds no CUDA device. Install a CUDA build of torch, or leave out '--device cuda'.")


def _optimisers(lesson: Lesson) -> list[torch.optim.Optimizer]:
    matrices = [p for name, p in lesson.named_parameters() if name.endswith(".matrix")]
    others = [p for name, p in lesson.named_parameters() if not name.endswith(".matrix")]
    return [
        Muon(matrices, RATE, DECAY),
        torch.optim.Adam(others, HEAD_RATE, (0.9, 0.99), fused=True),
    ]


def _fast_at_bf16(device: torch.device) -> bool:
    """Without the instructions for it, bf16 is slower than single precision."""
    return torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


class Trainer:
    """Teaches one lesson on the device that it is on."""

    def __init__(self, lesson: Lesson, samples: Samples, seed: int, batch: int, checkpoint: Path, clock: Clock) -> None:
        self._lesson, self._samples, self._seed, self._batch = lesson, samples, seed, batch
        self._checkpoint, self._clock = checkpoint, clock
        self._device = next(lesson.parameters()).device
        self._optimisers = _optimisers(lesson)
        self._parts: list[Lesson | torch.optim.Optimizer] = [lesson, *self._optimisers]
        self.step, self._progress = 0, 0.0
        self.losses: list[tuple[int, float]] = []  # Every twentieth step's.
        if checkpoint.exists():
            self._restore()

    def run(self, title: str | None, steps: int | None, deadline: float) -> None:
        """Train up to ``steps``, or if that is None until the clock reaches ``deadline``. No title, no bar."""
        start = saved = self._clock.seconds
        before = self._progress
        self._lesson.train()
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(None, title, 100, initial=100 * before, bar_format=layout, mininterval=1, disable=not title) as bar:
            while self._progress < 1:
                loss = self._advance()
                now = self._clock.seconds
                timed = before + (1 - before) * (now - start) / max(deadline - start, 1e-6)
                self._progress = min(1.0, self.step / steps if steps else timed)
                if self.step % 20 == 0 or self._progress == 1:
                    self.losses.append((self.step, loss.item()))
                    bar.set_postfix_str(f"step {self.step}, loss {loss.item():.3f}", refresh=False)
                bar.update(100 * self._progress - bar.n)
                if self._progress == 1 or now - saved > SAVE_SECONDS:
                    self._save()
                    saved = now
        self._lesson.eval()

    def _batch_of_step(self) -> Samples:
        """This step's slice of its epoch's shuffle."""
        count = len(self._samples)
        epoch, index = divmod(self.step, max(1, count // self._batch))
        shuffle = torch.Generator().manual_seed(hash((self._seed, epoch, 1)))
        return self._samples[torch.randperm(count, generator=shuffle)[index * self._batch :][: self._batch].numpy()]

    def _advance(self) -> torch.Tensor:
        torch.manual_seed(hash((self._seed, self.step, 0)))
        batch = on_device(self._batch_of_step().take(), self._device)
        with torch.autocast(self._device.type, torch.bfloat16, _fast_at_bf16(self._device)):
            loss = self._lesson.loss(batch, self.step)
        self._lesson.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._lesson.parameters(), 1.0)
        self.step += 1
        share = min(self.step / WARM_UP, 1, (1 - self._progress) / 0.8)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
            optimiser.step()
        return loss.detach()

    def _save(self) -> None:
        if not all(p.isfinite().all() for p in self._lesson.parameters()):
            raise C2FError("Training diverged. Run it again with another --seed.")
        states = [part.state_dict() for part in self._parts]
        with replacing(self._checkpoint) as path, path.open("wb") as file:
            torch.save({"step": self.step, "progress": self._progress, "losses": self.losses, "states": states}, file)
        self._clock.save()

    def _restore(self) -> None:
        try:
            saved = torch.load(self._checkpoint, self._device, weights_only=True)
            for part, state in zip(self._parts, saved["states"], strict=True):
                part.load_state_dict(state)
            self.step, self._progress, self.losses = saved["step"], saved["progress"], saved["losses"]
        except (RuntimeError, OSError, EOFError, KeyError, ValueError, pickle.UnpicklingError):
            raise C2FError(f"{self._checkpoint} is damaged. Delete it and run the same command again.") from None
