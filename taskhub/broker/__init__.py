"""The broker: its queues and exchanges, the messages on them, and the embedded transport."""
