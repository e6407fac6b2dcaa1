"""The one loop of phases, the one table of defaults, and the epochs that the loop runs."""
