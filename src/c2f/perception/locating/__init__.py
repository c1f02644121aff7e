"""The steps of finding an upright part on a table: search, fit, and the evidence of depth and colour."""
