"""Moving edges without ever breaking the mask rules."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from optatlas.lithography.graphs import Replayed
from optatlas.lithography.layout import Layout
from optatlas.lithography.segments import near_pairs
from optatlas.lithography.settings import MaskRules
from optatlas.lithography.tokens import Tokens

_SKIN = 8  # how far lines may move before the short list of pairs is drawn up again


class Guard:
    """Holds the offsets, and takes back each part of a move that would break a rule.

    The main test is the distance between opposed edges, jogs included. Moves are too short to
    jump over it, so a clean mask stays clean and never overlaps itself. Edges that break a rule
    at the start are left where they are. Under a rule for jogs, the pieces of a cut edge are
    placed at multiples of it, so that each jog between them is long enough or absent.

    Attributes:
        offsets: One for each edge of the tokens, in nm. The rules hold for :attr:`legal`.
    """

    def __init__(self, tokens: Tokens, rules: MaskRules, reach: int, device: str = "cpu") -> None:
        self._rules, self._reach, self._device = rules, reach, device
        self._stride = min(3, (min(rules.width, rules.space) - 1) // 2)
        outline, self._rule = tokens.outline, rules.reach
        self._quantum = 1 if outline.lengths.all() else max(rules.jog, 1)
        ends, found = outline.points[outline.after], []
        for axis in (0, 1):
            pairs = near_pairs(outline.points[axis::2], ends[axis::2], self._rule + 2 * reach)
            found.append(2 * np.stack(pairs).astype(np.int32) + axis)
        edges = np.concatenate(found, 1)
        involved = np.stack([edges, outline.before[edges], outline.after[edges]], dtype=np.int32)
        self._pairs = torch.as_tensor(involved, device=device)
        self._lines = torch.as_tensor(tokens.lines, dtype=torch.int32, device=device)
        self._outwards = torch.as_tensor(tokens.outwards, dtype=torch.int32, device=device)

        assist = outline.loop >= (len(outline) if tokens.main_loops is None else tokens.main_loops)
        self._assist = torch.as_tensor(assist, device=device)
        self._sizes = _Sizes(tokens, rules, device) if rules.jog or rules.area else None

        self.offsets = torch.zeros(len(self._lines), device=device)
        self._proposal = torch.zeros_like(self.offsets)
        self._outermost = torch.full_like(self.offsets, reach)
        self._free = self._outwards != 0
        drawn_broken = self._broken(self._lines, self._pairs)
        self._free[self._pairs[0][:, drawn_broken].flatten()] = False
        self._pairs = self._near = self._pairs[:, :, ~drawn_broken]
        self._listed_at = torch.full_like(self.offsets, torch.inf)
        self._flagged = torch.zeros((), dtype=torch.bool, device=device)
        self._undo_edges = Replayed(partial(self._undo, 1), device)
        self._undo_all = Replayed(partial(self._undo, 3), device)

    @property
    def legal(self) -> Tensor:
        """The offsets at which the edges are placed."""
        return self._rounded(self.offsets)

    def hold(self, edges: np.ndarray) -> None:
        """Keep the flagged edges where they are."""
        self._free &= ~torch.as_tensor(edges, device=self._device)

    def confine(self, tokens: Tokens, layout: Layout) -> None:
        """Keep the mask in the cores, half a rule from any side with no core beyond it.

        A clip wraps around there. In a tiled layout nothing out there is simulated, so an assist
        feature would grow until it printed.
        """
        lines, outwards, room = tokens.lines, tokens.outwards, np.zeros(len(tokens.lines))
        core, corners = layout.core, layout.origins + layout.halo
        taken = set(map(tuple, corners.tolist()))
        for (x, y), own in zip(corners.tolist(), layout.members(tokens.middles), strict=True):
            beside = [(x - core, y), (x + core, y), (x, y - core), (x, y + core)]
            further = core * np.array([corner in taken for corner in beside])
            axis, rising = 1 - own % 2, outwards[own] > 0
            inside = lines[own] - np.array([x, y])[axis]
            room[own] = np.where(rising, core - inside, inside) + further[2 * axis + rising]
        room -= (max(self._rules.width, self._rules.space, self._rules.corner) + 1) // 2
        room -= room % self._quantum
        self._outermost.copy_(torch.from_numpy(np.clip(room, 0, self._reach)))

    def move(self, wanted: Tensor) -> None:
        """Go towards ``wanted`` by up to 3 nm an edge, as far as the rules allow."""
        step = (wanted.clamp(min=-self._reach).minimum(self._outermost) - self.offsets) * self._free
        torch.add(self.offsets, step.clamp_(-self._stride, self._stride), out=self._proposal)
        if self._device == "cpu":  # a graph needs fixed shapes, so a GPU tests every pair
            self._shortlist()
        self._undo_edges()
        while self._flagged:
            self._undo_all()
        self.offsets.copy_(self._proposal)

    def walk(self, wanted: Tensor) -> None:
        """Go all the way to ``wanted``, or until the rules stop every edge."""
        for _ in range(4 * self._reach):
            before = self.offsets.clone()
            self.move(wanted)
            if torch.allclose(before, self.offsets, atol=1e-3):
                return

    def _rounded(self, offsets: Tensor) -> Tensor:
        return (offsets / self._quantum).round_().mul_(self._quantum)

    def _placed(self, offsets: Tensor) -> Tensor:
        return self._lines + self._outwards * self._rounded(offsets).int()

    def _shortlist(self) -> None:
        if (self._proposal - self._listed_at).abs().max() > _SKIN:
            self._listed_at = self._proposal.clone()
            gap, apart, _ = _separation(self._placed(self._proposal), self._pairs)
            limit = self._rule + 2 * (_SKIN + self._stride + self._quantum)
            self._near = self._pairs[:, :, torch.maximum(gap.abs(), apart) < limit]

    def _broken(self, lines: Tensor, pairs: Tensor) -> Tensor:
        gap, apart, heading = _separation(lines, pairs)
        rules = self._rules
        rule: Tensor | int = rules.width
        if rules.reach > min(rules.width, rules.space):
            outwards = heading[0] * (2 * (pairs[0, 0] % 2) - 1)
            rule = torch.where(gap * outwards >= 0, rules.space, rules.width)
            mixed = self._assist[pairs[0, 0]] != self._assist[pairs[0, 1]]
            rule = rule.maximum((apart >= 0) * rules.corner).maximum(mixed * rules.keep_out)
        if self._quantum > 1:  # a jump of a whole quantum could carry two edges through each other
            before = _separation(self._placed(self.offsets), pairs)[0]
            gap = gap * (gap * before >= 0)
        apart = apart.clamp_(min=0)
        return (heading[0] * heading[1] < 0) & (gap * gap + apart * apart < rule * rule)

    def _undo(self, depth: int) -> None:
        """Put back the edges of each broken pair and, at depth 3, the lines that end them."""
        placed = self._placed(self._proposal)
        broken = self._broken(placed, self._near)
        lines = self._near[:depth].flatten()
        blame = torch.zeros_like(self.offsets).index_add_(
            0, lines, broken.float().repeat(2 * depth)
        )
        if self._sizes:
            blame += self._sizes.blame(placed)
        self._proposal.copy_(torch.where(blame > 0, self.offsets, self._proposal))
        self._flagged.copy_(blame.any())


class _Sizes:
    """The least length of each edge and area of each loop. What starts smaller may not shrink."""

    def __init__(self, tokens: Tokens, rules: MaskRules, device: str) -> None:
        outline, tensor = tokens.outline, partial(torch.as_tensor, device=device)
        self._before, self._after = tensor(outline.before), tensor(outline.after)
        heading = np.sign(outline.points[outline.after] - outline.points).sum(1)
        self._heading = tensor(heading * bool(rules.jog))
        self._shortest = tensor(np.minimum(outline.lengths, rules.jog))
        self._loop = tensor(outline.loop)
        self._signs = tensor(outline.corners.signs * np.sign(outline.areas[outline.loop])).long()
        self._smallest = tensor(np.minimum(np.abs(outline.areas), rules.area)).long()

    def blame(self, lines: Tensor) -> Tensor:
        """Flags the lines that end a short edge, and those of a small loop."""
        short = (lines[self._after] - lines[self._before]) * self._heading < self._shortest
        terms = lines.long() * lines[self._before] * self._signs
        small = torch.zeros_like(self._smallest).index_add_(0, self._loop, terms) < self._smallest
        return short[self._before] | short[self._after] | small[self._loop]


def _separation(lines: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For pairs of parallel edges: the signed gap across, the gap along (negative where they
    overlap), and their headings."""
    across, start, end = lines.index_select(0, pairs.flatten()).view(pairs.shape)
    low, high = torch.minimum(start, end), torch.maximum(start, end)
    apart = torch.maximum(low[0] - high[1], low[1] - high[0])
    return across[1] - across[0], apart, (end - start).sign()
