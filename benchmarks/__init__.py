"""Speed and many-seed results. Importing this package holds numerical libraries to one thread."""

import io
import os
import sys

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

# Windows writes to a file or a pipe in cp1252, which has no "≤". A kernel's stream is another kind.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(encoding="utf-8")
