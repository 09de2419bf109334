"""Marks for tests that need a program besides ours."""

import shutil

import pytest

needs_mlir = pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs Debian's mlir-22-tools")
needs_iree = pytest.mark.skipif(not shutil.which("iree-compile"), reason="needs iree-base-compiler from PyPI on PATH")
