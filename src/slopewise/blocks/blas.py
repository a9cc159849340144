"""The BLAS libraries that NumPy and SciPy have loaded."""

import scipy.linalg  # noqa: F401 - SciPy has its own BLAS, which must be loaded to be found
from threadpoolctl import ThreadpoolController

LIBRARIES = ThreadpoolController().select(user_api="blas").lib_controllers

# On these processors OpenBLAS multiplies small matrices where they lie, without packing them.
HAS_SMALL_KERNELS = any(
    getattr(library, "architecture", None) in ("SkylakeX", "Cooperlake", "SapphireRapids")
    for library in LIBRARIES
)
