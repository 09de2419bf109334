"""What a row can say about an op: its operands, properties, regions and spellings."""
