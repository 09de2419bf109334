"""Facts about AMD GPUs: targets, matrix instructions and their lane layouts. Nothing here is public."""
