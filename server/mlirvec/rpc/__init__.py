"""Messages with a `Content-Length` header, whichever protocol they belong to. Nothing here is public."""
