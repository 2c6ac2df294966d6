"""The words, tables and figures of a population fit."""
