"""Checks on the judging, which every workflow reports and none acts on."""
