"""The CPU engine: project, bin into tiles, composite; and the same way back for the gradients."""
