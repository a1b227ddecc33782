"""Fitting the Gaussians to the input views, without memorising them."""
