"""The loops that numba compiles, which descend a tree ensemble and search it."""
