"""The backend's end of the link: it takes requests, runs the pipeline and replies."""
