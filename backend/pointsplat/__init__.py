"""Multi-camera footage of an actor in, a Gaussian-splat sequence out."""
