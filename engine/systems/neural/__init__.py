"""Systems that use a pretrained encoder."""
