"""What the lowerings of several dialects have in common."""
