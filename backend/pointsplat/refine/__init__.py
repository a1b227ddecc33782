"""Fitting the Gaussians to the input views."""
