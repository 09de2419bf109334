"""One row for each op that is known, by dialect."""

from mlirvec.dialects.table import ROWS, read_program, read_to_run

__all__ = ["ROWS", "read_program", "read_to_run"]
