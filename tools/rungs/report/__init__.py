"""Results as pictures and tables: the HTML report, and the figures in the README and the docs."""
