"""Results as people read them: terminal tables, Markdown, charts and HTML."""
