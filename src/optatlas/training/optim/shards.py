"""Sharded parameters (FSDP2, DTensor). Each function leaves an ordinary tensor as it is."""

from typing import Any

from torch import Tensor


def mesh_of(tensor: Tensor) -> Any:
    """The device mesh of a DTensor; None for any other."""
    return getattr(tensor, "device_mesh", None)


def whole(tensor: Any) -> Tensor:
    """All of it. Every rank must call this, in the same order."""
    return tensor if mesh_of(tensor) is None else tensor.full_tensor()


def own_part(tensor: Any, like: Any) -> Tensor:
    """This rank's numbers, of a whole or sharded tensor that is cut as the parameter ``like``."""
    if (mesh := mesh_of(like)) is None:
        return tensor
    if mesh_of(tensor) is None:
        return _distributed(tensor, mesh, like.placements).to_local()
    if tensor.placements != like.placements:
        tensor = tensor.redistribute(mesh, like.placements)
    return tensor.to_local()


def spread(state: Tensor, like: Any) -> Tensor:
    """State that all ranks hold, cut along its last axis among the ranks that share ``like``."""
    from torch.distributed.tensor import Replicate, Shard

    cuts = [Replicate() if p.is_replicate() else Shard(state.ndim - 1) for p in like.placements]
    return _distributed(state, like.device_mesh, cuts).clone()  # a view would keep the whole


def _distributed(tensor: Tensor, mesh: Any, placements: Any) -> Any:
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(tensor.contiguous(), mesh, placements, src_data_rank=None)
