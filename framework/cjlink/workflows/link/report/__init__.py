"""A link's summary and page."""
