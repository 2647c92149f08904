"""An app of the host, named like a folder of taskhub's repository."""
