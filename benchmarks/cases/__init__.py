"""What `benchmarks.interfaces` times: each feature, through each interface that offers it."""
