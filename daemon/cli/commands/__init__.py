"""One module a command, each with a click `command`. A trailing underscore keeps a name clear of Python's own."""
