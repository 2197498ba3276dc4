"""What a classifier is: its variables, and the representations of its decision function."""
