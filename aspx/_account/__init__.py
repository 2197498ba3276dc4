"""One case's whole story, as text and as a page."""
