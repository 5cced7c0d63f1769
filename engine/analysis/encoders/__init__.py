"""Pretrained neural models. Only `networks` and `recognisers` import torch."""
