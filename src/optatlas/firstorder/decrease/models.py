"""Decrease procedures on a torch model."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from optatlas.firstorder.decrease.driver import Descent, descend
from optatlas.firstorder.decrease.escapes import quasi_newton
from optatlas.firstorder.decrease.landscape import Landscape
from optatlas.firstorder.decrease.task import Procedure
from optatlas.firstorder.torch_objective import TorchObjective
from optatlas.numerics.hessian import as_function


def descend_model(
    model: nn.Module,
    loss: Callable[[nn.Module], Tensor],
    procedure: Procedure = quasi_newton,
    **options: Any,
) -> Descent:
    """Minimise ``loss(model)`` in eval mode, and leave the result in the model.

    The work and the certificate are in float64, so a float32 model gets that point rounded.

    Args:
        model: The module, whose trainable parameters are changed in place.
        loss: ``loss(model)`` gives a scalar. It must use fixed data.
        procedure: Any decrease procedure.
        options: Keywords of :func:`optatlas.firstorder.decrease.driver.descend`.

    Returns:
        The parameters as one flat ``x``, with the ``certificate``, ``status`` and ``trace``.
    """
    function, start = as_function(model, loss)
    objective = TorchObjective(function, start.shape, str(start.device))
    found = descend(Landscape(objective, start.cpu().numpy()), procedure, **options)
    trained = [p for p in model.parameters() if p.requires_grad]
    parts = torch.from_numpy(found.x).split([p.numel() for p in trained])
    with torch.no_grad():
        for p, part in zip(trained, parts, strict=True):
            p.copy_(part.view_as(p))
    return found
