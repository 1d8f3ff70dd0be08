from . import stencil as stencil
from .layers import NetworkBuilder as NetworkBuilder
from .layers import Shape as Shape
