"""Django's way in to the `taskhub` command."""
