"""Running an analysis: the pipeline, and the child process that the command and the workers share."""
