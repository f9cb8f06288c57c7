"""Finding CmdStan, building programs and running them."""
