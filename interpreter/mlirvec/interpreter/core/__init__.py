"""The machine that runs regions, its memory, and the table of evaluators."""
