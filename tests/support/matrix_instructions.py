"""Finds a matrix instruction by its name."""

from mlirvec.amdgpu.matrix.instructions import instructions
from mlirvec.amdgpu.targets import TARGETS


def named(target, name):
    return next(each for each in instructions(TARGETS[target]) if each.name == name)
