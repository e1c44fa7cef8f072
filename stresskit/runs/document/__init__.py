"""The report's content, built once for every reporter to render."""
