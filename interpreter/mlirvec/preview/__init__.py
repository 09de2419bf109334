"""What a program becomes on an AMD GPU: its instructions, what they mean, and advice. Nothing here is public."""
