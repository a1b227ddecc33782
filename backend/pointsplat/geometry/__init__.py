"""From masks to points on the surface: carving and ray casting."""
