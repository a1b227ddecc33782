"""Decoded images, as the pipeline sees them."""
