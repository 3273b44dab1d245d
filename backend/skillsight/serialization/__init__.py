"""Stored formats. Every stored key is a literal here, so renaming a Python field changes no stored data."""
