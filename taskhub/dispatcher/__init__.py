"""The dispatcher: decides which tasks go to the broker and when, and keeps the store in order."""
