"""The figures, tables and sentences of a recovery test."""
