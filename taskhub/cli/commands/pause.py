from taskhub.cli import actions

command = actions.flow_command(
    "pause", "Hold back a queue, type or tenant. Submits are still accepted, and running tasks finish."
)
