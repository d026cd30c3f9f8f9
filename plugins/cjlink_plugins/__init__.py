"""The plugins that ship with cjlink. They load through entry points, like any others."""
