"""Checks that kills, many ranks and a new build leave the results unchanged."""
