"""Generated furniture. Each function returns one mesh, or several pieces, in the standard pose."""
