"""What a shock would cause: a small model of the economy, and the map from it to a table's columns."""
