"""From a user's table to encoded rows: what a cell, a level, the task and the default features are."""
