"""The kinds of result that are plain probability, and need no encoding."""
