"""The checks on each judge, which scales, links and equatings share."""
