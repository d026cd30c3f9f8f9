"""Results for people: terminal summaries, plots and the HTML page."""
