"""Reports. Nothing else in muteval prints."""
