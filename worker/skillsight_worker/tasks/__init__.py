"""The task functions. Each takes a `JobContext` and returns the job's outcome."""
