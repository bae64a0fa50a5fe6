"""The herding problem as kernels and NumPy hooks meet it: as it is, or as herders sense it."""
