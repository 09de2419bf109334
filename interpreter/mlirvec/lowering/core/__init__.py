"""What every lowering builds on: values in registers, memory, control flow, and the table of lowerings."""
