"""From a suite file to a run folder."""
