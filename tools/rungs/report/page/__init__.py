"""The HTML report: one page that holds its own style, script and charts."""
