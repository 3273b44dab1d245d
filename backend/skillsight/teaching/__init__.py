"""Results for teachers and students: advice, small groups, item flags, growth and report content."""
