"""One importer module per quiz tool."""
