"""The messages, and the client that sends a capture to a backend. Light: Blender imports this."""
