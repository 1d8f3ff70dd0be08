from .certificate import Certificate as Certificate
from .compressors import Compression as Compression
from .compressors import Compressor as Compressor
from .hessian import Curvature as Curvature
from .hessian import certify as certify
from .hessian import certify_model as certify_model
from .lanczos import extreme_eigenpair as extreme_eigenpair
