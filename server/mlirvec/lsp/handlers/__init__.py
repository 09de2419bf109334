"""What the server does on each message of the client."""
