"""Making scenes, and training the weights on them."""
