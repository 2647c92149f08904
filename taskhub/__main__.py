from taskhub.cli import main

main(prog_name="taskhub")
