"""Making scenes, training the weights and scoring them."""
