"""Finds data races between the threads of a launch, and between the iterations of a parallel loop."""
