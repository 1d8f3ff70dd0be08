"""Claims, the plot theme and the HTML pages."""
