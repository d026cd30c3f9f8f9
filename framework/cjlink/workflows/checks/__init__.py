"""The checks on the judging of a hub and its spokes, which links and references share."""
