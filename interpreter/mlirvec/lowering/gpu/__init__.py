"""What the lowerings of GPU ops and built-ins share."""
