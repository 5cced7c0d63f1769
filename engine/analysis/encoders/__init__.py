"""Pretrained neural models. Only `networks` imports torch."""
