"""The same work as users of other tools would write it."""
