"""The values of a document's functions, for hints, the inspector and the Run command."""
