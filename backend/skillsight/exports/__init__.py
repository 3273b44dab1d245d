"""Results as files: PDFs, spreadsheets and the output directory."""
