"""`--wave`: one wave runs a function, and its threads share each contraction."""
