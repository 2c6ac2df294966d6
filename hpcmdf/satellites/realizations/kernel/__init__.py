"""The compiled estimators, and the arrays that they work on."""
