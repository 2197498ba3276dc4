"""Claims about every input of a classifier. Each has a module, and `verify` is the way in."""
