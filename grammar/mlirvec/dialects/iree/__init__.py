"""The dialects in which IREE, and Wave through it, wrap a kernel. IREE verifies their ops, so here they are only typed.

Each property has a default and takes any attribute that it can, so that another release's form gives no error.
"""
