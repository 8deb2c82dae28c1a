# Runs the command that follows once its parent has gone, so that whatever started the tests is not among its ancestors.
ORPHANED = ["sh", "-c", 'exec 3<&0; (while kill -0 $$ 2>/dev/null; do :; done; exec "$@" <&3) &', "sh"]
