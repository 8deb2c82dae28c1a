"""Starting the daemon and wiring its parts. Only this package knows them all."""
