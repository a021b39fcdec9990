import os

# The matrices here are small, and BLAS threads would only fight the other test workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
