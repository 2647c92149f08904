from taskhub.cli import actions

command = actions.flow_command("resume", "End a pause.")
