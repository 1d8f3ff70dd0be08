"""A probe of gradients' density and noise, for anyone's training loop."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from optatlas.core.errors import InputError
from optatlas.training.l1.records import WHOLE, Row, rows_of, write_rows
from optatlas.training.l1.sums import local_part, tensor_sums
from optatlas.training.l1.theory import Constants


class GradientProbe:
    """Records gradients' norms before every ``every``-th step of an optimiser.

    Training is left exactly as it would be. Tied weights count once; frozen ones, and those
    without a gradient, not at all.

    Args:
        model: Gives the parameters their names.
        optimizer: Any. Without one, call :meth:`observe` before each step.
        every: Steps between records of the mini-batch gradient.
        loss: ``loss(batch)``, to estimate the full gradient, the noise and the smoothness too.
        batches: For that. Give the probe its own, since it consumes them.
        average: Batches in one average.
        average_every: Steps between averages; each costs ``average + 2`` backward passes.
        sharded: Whether each rank holds a part of every gradient, so that ranks add their sums.

    Attributes:
        smoothness: Lower estimates of L, each from one batch at two consecutive iterates.
        losses: The mean loss of each average.
        signals: For each average, the share of a batch's squared gradient that is not noise, in
            the metric of Adam's preconditioner.
    """

    def __init__(
        self,
        model: nn.Module,
        optimizer: torch.optim.Optimizer | None = None,
        every: int = 10,
        *,
        loss: Callable[[Any], Tensor] | None = None,
        batches: Iterable[Any] | None = None,
        average: int = 16,
        average_every: int = 100,
        sharded: bool = False,
    ) -> None:
        if min(every, average - 1, average_every) < 1:
            raise InputError("every and average_every must be at least 1, and average at least 2")
        if (loss is None) != (batches is None):
            raise InputError("an average needs both loss and batches")
        self.model, self.every, self.sharded = model, every, sharded
        self._loss, self._batches = loss, () if batches is None else batches
        self._stream: Iterator[Any] = iter(())
        self.average, self.average_every, self.step = average, average_every, 0
        self.smoothness: list[float] = []
        self.losses: list[float] = []
        self.signals: list[float] = []
        self._records: list[tuple[int, list[str], np.ndarray, int]] = []
        self._earlier: tuple[Any, Any, dict[str, Tensor], dict[str, Tensor]] | None = None
        self._hook = optimizer.register_step_pre_hook(self._before_step) if optimizer else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.detach()

    def detach(self) -> None:
        """Stop recording."""
        if self._hook:
            self._hook.remove()

    def _before_step(self, optimizer: Any, args: Any, kwargs: Any) -> Any:
        # A loss scaler leaves it to a fused optimiser to unscale.
        scale = getattr(optimizer, "grad_scale", None)
        if (closure := kwargs.get("closure", args[1] if len(args) > 1 else None)) is None:
            return self.observe(scale)
        calls = itertools.count()

        def observed() -> Any:  # the gradient exists only once the closure has run
            value = closure()
            if not next(calls):
                self.observe(scale)
            return value

        return args[:1], kwargs | {"closure": observed}

    def observe(self, scale: Tensor | float | None = None) -> None:
        """Count a step, and record it if it is due.

        Args:
            scale: What the loss was multiplied by, if anything.
        """
        if self.step % self.every == 0:
            named = self._with_gradients()
            sums = tensor_sums([p.grad for p in named.values()], list(named.values()))  # type: ignore[misc]
            if scale is not None:
                sums[1:3] /= sums.new_tensor([[float(scale)], [float(scale) ** 2]])
            self._record(list(named), sums, 1)
        if self._earlier:
            self._measure_smoothness()
        if self._loss and self.step % self.average_every == 0:
            with self._untouched():
                self._measure_average()
        self.step += 1

    def _with_gradients(self) -> dict[str, Tensor]:
        return {
            n: p for n, p in self.model.named_parameters() if p.requires_grad and p.grad is not None
        }

    def _total(self, sums: Tensor, operation: str = "SUM") -> Tensor:
        if self.sharded:
            torch.distributed.all_reduce(sums, getattr(torch.distributed.ReduceOp, operation))
        return sums

    def _record(self, names: list[str], sums: Tensor, batches: int) -> None:
        self._total(sums[:4])
        self._total(sums[4], "MAX")
        self._records.append((self.step, names, sums.cpu().numpy(), batches))

    def _gpus(self) -> list[torch.device]:
        return list({p.device for p in self.model.parameters() if p.is_cuda})

    @contextmanager
    def _untouched(self) -> Iterator[None]:
        gradients = [(p, p.grad) for p in self.model.parameters()]
        buffers = [
            (m, n, b, b.clone())
            for m in self.model.modules()
            for n, b in m.named_buffers(recurse=False)
        ]
        modes = [(module, module.training) for module in self.model.modules()]
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            with torch.random.fork_rng(self._gpus()), torch.enable_grad():
                yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
            for p, gradient in gradients:
                p.grad = gradient
            for module, name, buffer, value in buffers:
                setattr(module, name, buffer.copy_(value))
            for module, training in modes:
                module.training = training

    def _gradient(self, batch: Any) -> tuple[float, dict[str, Tensor]]:
        assert self._loss
        self.model.zero_grad()
        (loss := self._loss(batch)).backward()
        found = {name: p.grad for name, p in self._with_gradients().items() if p.grad is not None}
        return loss.item(), {
            n: local_part(g.to_dense() if g.is_sparse else g) for n, g in found.items()
        }

    def _next_batch(self) -> Any:
        for batch in self._stream:
            return batch
        self._stream = iter(self._batches)
        for batch in self._stream:
            return batch
        raise InputError("the probe ran out of batches; give it a list, a loader or an endless one")

    def _measure_average(self) -> None:
        totals: dict[str, Tensor] = {}
        squares: dict[str, Tensor] = {}
        losses, count, wide = [], self.average, torch.float64
        for _ in range(count):
            loss, gradients = self._gradient(batch := self._next_batch())
            losses.append(loss)
            for name, g in gradients.items():
                if name not in totals:
                    totals[name], squares[name] = (torch.zeros_like(g, dtype=wide) for _ in "ab")
                totals[name] += g
                squares[name] += g.to(wide).square()
            gradients.clear()
        means = [total.div_(count) for total in totals.values()]
        weights = dict(self.model.named_parameters())
        sums = tensor_sums(means, [weights[n] for n in totals])
        summed = sums.new_tensor([float(square.sum()) for square in squares.values()])
        parts = sums.new_zeros(2)
        for mean, square in zip(means, squares.values(), strict=True):
            size = square.div_(count).sqrt_()  # what Adam divides by
            signal = (count * mean.square() - size.square()) / (count - 1)
            parts += torch.stack([(signal / size).where(size > 0, 0).sum(), size.sum()]).to(parts)
        self.signals.append(float(torch.div(*self._total(parts))))
        sums[3] = (summed - count * sums[2]).clamp(min=0) / (count - 1)
        self._record(list(totals), sums, count)
        self.losses.append(sum(losses) / count)
        names = list(totals)
        del totals, squares, means
        before = {name: local_part(weights[name].detach()).clone() for name in names}
        self._earlier = batch, self.step, before, self._seeded_gradient(batch, self.step)

    def _seeded_gradient(self, batch: Any, seed: int) -> dict[str, Tensor]:
        torch.default_generator.manual_seed(seed)  # the same dropout at both iterates
        for device in self._gpus():
            torch.cuda.default_generators[device.index].manual_seed(seed)
        return self._gradient(batch)[1]

    def _measure_smoothness(self) -> None:
        assert self._earlier
        (batch, seed, weights, gradients), self._earlier = self._earlier, None
        with self._untouched():
            later = self._seeded_gradient(batch, seed)
        now = {name: local_part(p.detach()) for name, p in self.model.named_parameters()}
        changes = [
            sum(float((new[n] - old[n]).double().square().sum()) for n in old if n in new)
            for old, new in ((gradients, later), (weights, now))
        ]
        device = next(iter(now.values())).device
        rise, run = self._total(torch.tensor(changes, dtype=torch.float64, device=device)).tolist()
        if run > 0 and math.isfinite(rise / run):
            self.smoothness.append(math.sqrt(rise / run))

    def rows(self) -> list[Row]:
        """Everything recorded so far."""
        return [row for record in self._records for row in rows_of(*record)]

    def save(self, path: Path | str) -> None:
        """Write the rows as CSV.

        Args:
            path: The file to write.
        """
        write_rows(path, self.rows())

    def constants(self, steps: int | None = None) -> Constants | None:
        """Estimate the theorem's constants.

        They are only indicative: L is a lower estimate, and D takes the least loss seen for f*.

        Args:
            steps: The length of the run; by default the steps so far.

        Returns:
            The constants, or None until the averages show the loss falling.
        """
        whole = [r for r in self.rows() if r.group == WHOLE and math.isfinite(r.noise)]
        losses = [loss for loss in self.losses if math.isfinite(loss)]
        if not whole or not any(self.smoothness) or not losses or losses[0] <= min(losses):
            return None
        noise, gap = max(row.noise for row in whole), losses[0] - min(losses)
        return Constants(steps or self.step, whole[0].d, max(self.smoothness), gap, noise)

    def critical_batch_size(self, batch: float) -> float:
        """Estimate the batch size past which AdamW's steps stop falling in proportion.

        A batch with the share r of signal makes r of the progress of a step without noise. So the
        run needs the mean r of its steps at least, and r = 1 / (1 + critical size / ``batch``).

        Args:
            batch: The examples in one of the probe's batches.

        Returns:
            The size in examples; infinite if noise hides the gradient, and NaN with no average.
        """
        # The untrained model's gradient is large for a few steps only.
        shares = [share for share in self.signals[1:] or self.signals if math.isfinite(share)]
        if not shares:
            return math.nan
        share = min(1.0, sum(shares) / len(shares))
        return batch * (1 - share) / share if share > 0 else math.inf

    def state_dict(self) -> dict[str, Any]:
        """What has been recorded, for a checkpoint."""
        return {
            key: getattr(self, key)
            for key in ("step", "smoothness", "losses", "signals", "_records", "_earlier")
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from :meth:`state_dict`."""
        vars(self).update(state)
