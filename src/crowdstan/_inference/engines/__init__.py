"""Stan's methods, one to a file, with CmdStan itself and the registry of all engines."""
