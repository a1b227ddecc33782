"""The tables that the stages hand to each other."""

BLOCK = 4  # pixels; a square block fills the lanes
TILE = 8  # blocks; a square tile is one compositing job
CHUNK = 1024  # splats in one projection or binning job

# A footprint is a splat on the picture. At (dx, dy) pixels from its centre (U, V), with e = dx - SHEAR * dy,
#     alpha = PEAK * exp(-(KX * e² + KY * dy²) / 2).
# Unlike the usual conic, this sum of squares keeps its precision along thin splats.
# It covers blocks LEFT to RIGHT and TOP to BOTTOM, ends excluded: none if it is culled.
U, V, KX, KY, SHEAR, PEAK, RED, GREEN, BLUE, DEPTH, LEFT, RIGHT, TOP, BOTTOM = range(14)
FOOTPRINT_COLUMNS = BOTTOM + 1

# Gradients use the columns up to BLUE. PEAK's is with respect to its logarithm.
GRADIENT_COLUMNS = BLUE + 1
