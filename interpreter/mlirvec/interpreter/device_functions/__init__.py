"""Evaluates the built-in functions of OpenCL C and GLSL."""
