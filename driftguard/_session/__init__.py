"""One conversation under guard."""
