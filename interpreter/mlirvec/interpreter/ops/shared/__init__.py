"""What the evaluators of several dialects have in common."""
