"""The only package that knows CmdStan's files, commands and keywords."""
