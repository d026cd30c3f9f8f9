"""Version 1 of the joint scale, which `standard@2` names."""
