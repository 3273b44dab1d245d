"""The analyst's workbench: enqueues analyses and caches their results."""
