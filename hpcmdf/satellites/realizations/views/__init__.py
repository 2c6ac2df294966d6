"""The words, tables and figures of a census."""
