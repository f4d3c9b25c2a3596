"""The JAX, PyTorch and scikit-learn programs that nestgrad is timed against."""
