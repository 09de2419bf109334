"""What an editor shows, with no protocol types. It starts no process, and touches no file of the user's."""
