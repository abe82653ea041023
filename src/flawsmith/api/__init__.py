"""The verbs. Each checks its input, does the work and returns the result; none prints."""
