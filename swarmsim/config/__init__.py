"""Reading and validating what users write: YAML, overrides, tables and component parameters."""
