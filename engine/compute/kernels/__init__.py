"""The CPU and GPU kernels behind `engine.compute.gaussians`, which alone may import them."""
