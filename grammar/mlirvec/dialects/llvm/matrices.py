"""The intrinsics on flat matrices, which are also two old ops of `vector`."""

from mlirvec.dialects.vector import matrices

ROWS = matrices.ROWS
