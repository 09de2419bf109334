"""Test files for `lit`: their FileCheck directives and variables."""
