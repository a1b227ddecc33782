"""The learned stages: the hull tightener and the Point-Image Transformer."""
