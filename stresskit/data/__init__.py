"""From files to one table, and what its columns and episodes mean."""
