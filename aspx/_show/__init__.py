"""Results as text, graphs and pages."""
