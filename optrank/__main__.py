from optrank.cli import main

main(prog_name="optrank")
