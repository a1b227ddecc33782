"""Convolutions whose cost follows the subject: only its pixels and voxels are stored."""
