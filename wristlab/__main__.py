from wristlab.cli import main

main(prog_name="wristlab")
