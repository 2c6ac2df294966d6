"""The contracts between the analyses, the engine and the report, and what analyses share."""
