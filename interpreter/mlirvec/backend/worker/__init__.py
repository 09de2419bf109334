"""What runs inside the worker. No other process imports it, or llvmlite."""
