"""The joint scale: every set on one scale, from every row, allowing for judges who differ."""
