"""Certify a tanh network at a saddle, train it from there, and certify it again."""

import torch
from torch import nn

from optatlas.firstorder.decrease.models import descend_model
from optatlas.numerics.hessian import as_function, certify_model
from optatlas.pipeline.step import Step


def main(step: Step) -> None:
    torch.manual_seed(0)
    width = step.setting("width", int)
    model = nn.Sequential(nn.Linear(4, width), nn.Tanh(), nn.Linear(width, 1)).double()
    x = torch.randn(200, 4, dtype=torch.float64, device=step.device)
    y = torch.sin(x[:, :1]) + x[:, 1:2] * x[:, 2:3] / 2
    for parameter in model.to(step.device).parameters():
        nn.init.zeros_(parameter)

    def loss(net: nn.Module) -> torch.Tensor:
        decay = sum(parameter.square().sum() for parameter in net.parameters())
        return (net(x) - y + y.mean()).square().mean() + 1e-3 * decay

    before = certify_model(model, loss, eps=1e-6)
    found = descend_model(model, loss, eps=1e-6)
    dense = torch.autograd.functional.hessian(*as_function(model, loss))
    figures = {
        "first_least_eigenvalue": before.least_eigenvalue,
        "least_eigenvalue_found": found.certificate.least_eigenvalue,
        "least_eigenvalue_by_eigvalsh": float(torch.linalg.eigvalsh(dense)[0]),
        "ends_certified": found.certified,
        "calls": sum(found.counts.values()),
    }
    for metric, value in figures.items():
        step.measure(metric, value, problem="tanh network", method="quasi_newton")
