"""`vector-lower`."""
