"""Times aspx against special-purpose code. Run `python -m benchmarks DATA_FOLDER`."""
