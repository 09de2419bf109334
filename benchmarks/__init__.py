"""The benchmarks. Without this file, the package of the same name that xDSL installs would hide them."""
